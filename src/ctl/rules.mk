CTL_MISSING := $(strip $(if $(call have,jansson),,libjansson-dev) $(if $(call have,libedit),,libedit-dev))
CTL_TLS := $(call have,gnutls)
LEFT_OUT += $(if $(CTL_TLS),src/ctl/client/tls_absent.c,src/ctl/client/tls.c tests/e2e/ctl_tls.c)

ifeq ($(CTL_MISSING),)

PROGRAMS += $(BUILD)/beanstalkctl
FEATURES += beanstalkctl
DATA_FILES += man/beanstalkctl.1:share/man/man1 \
              src/ctl/completion/beanstalkctl:share/bash-completion/completions

CTL_PACKAGES := jansson libedit $(if $(CTL_TLS),gnutls)
CTL_LIBS := $(shell $(PKG_CONFIG) --libs $(CTL_PACKAGES)) -lm
CTL_OBJECTS := $(call objects,$(BASE_SOURCES) $(call sources,src/ctl src/ctl/*))

$(BUILD)/beanstalkctl: $(CTL_OBJECTS)
	$(LINK) -o $@ $^ $(CTL_LIBS) $(LDLIBS)

else

LEFT_OUT += $(wildcard tests/e2e/ctl_*.c)

.PHONY: ctl-left-out
all: ctl-left-out
ctl-left-out:
	@echo "beanstalkctl is left out: it needs $(CTL_MISSING)"

endif
