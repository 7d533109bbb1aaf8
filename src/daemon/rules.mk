ifeq ($(call have,libsystemd),yes)
FEATURES += systemd
DAEMON_LIBS += $(shell $(PKG_CONFIG) --libs libsystemd)
LEFT_OUT += src/daemon/systemd_absent.c
else
LEFT_OUT += src/daemon/systemd.c $(wildcard tests/e2e/systemd_*.c)
endif
