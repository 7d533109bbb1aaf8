ifeq ($(call have,gnutls),yes)
TLS_TEST_SUPPORT := $(call objects,tests/tls/certificates.c tests/tls/tunnel.c)
E2E_LIBS += $(shell $(PKG_CONFIG) --libs gnutls)
$(BUILD)/test-e2e: $(TLS_TEST_SUPPORT)
endif

.PHONY: check-tls-clients

$(BUILD)/test-tls-clients: $(call objects,tests/tls/other_clients.c) $(TLS_TEST_SUPPORT) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS) $(E2E_LIBS)

check-tls-clients: ## run OpenSSL's client, curl and Pheanstalk over TLS
	@$(INSTALL_PACKAGES) $(PACKAGES) openssl curl systemd php-cli php-pda-pheanstalk
	@$(MAKE) --no-print-directory $(BUILD)/beanstalkd $(BUILD)/test-tls-clients
	@BUILD=$(BUILD) $(BUILD)/test-tls-clients
