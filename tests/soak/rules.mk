SOAK_SECONDS ?= 1200
SOAK_SEED ?= 1

$(BUILD)/test-soak: $(call objects,$(call sources,tests/soak) tests/tls/certificates.c tests/tls/tunnel.c) \
                    $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS) $(shell $(PKG_CONFIG) --libs gnutls)

# $(call soak,DIRECTORY): soaks the server that was built there.
soak = BUILD=$(1) SOAK_SECONDS=$(SOAK_SECONDS) SOAK_SEED=$(SOAK_SEED) \
       CK_TIMEOUT_MULTIPLIER=$$(($(SOAK_SECONDS) / 60 + 3)) $(BUILD)/test-soak

.PHONY: soak soak-release
soak: $(BUILD)/test-soak ## account for every job under mixed load and kills; takes SOAK_SECONDS= (1200), SOAK_SEED=
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' \
	    $(BUILD)/sanitized/beanstalkd $(BUILD)/sanitized/disk-faults.so
	@$(call soak,$(BUILD)/sanitized)

# The sanitizers take the place of the slabs, so only this one tries those.
soak-release: $(BUILD)/test-soak $(BUILD)/beanstalkd $(BUILD)/disk-faults.so ## the same without the sanitizers
	@$(call soak,$(BUILD))
