ifeq ($(call have,gnutls),yes)
TLS_TEST_SUPPORT := $(call objects,tests/tls/certificates.c tests/tls/tunnel.c)
E2E_LIBS += $(shell $(PKG_CONFIG) --libs gnutls)
$(BUILD)/test-e2e: $(TLS_TEST_SUPPORT)
endif

# The tests of roles are generated from the command table.
$(BUILD)/test-e2e: $(call objects,$(CORE_SOURCES))
