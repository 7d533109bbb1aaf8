ifeq ($(call have,gnutls),yes)
FEATURES += tls
DAEMON_LIBS += $(shell $(PKG_CONFIG) --libs gnutls)
LEFT_OUT += src/net/tls_absent.c
else
LEFT_OUT += src/net/tls.c src/net/tls_key.c src/net/tls_stream.c $(wildcard tests/e2e/tls_*.c)
endif
