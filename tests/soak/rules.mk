SOAK_SECONDS ?= 1200
SOAK_SEED ?= 1
SOAK_SERVER := $(BUILD)/sanitized/beanstalkd

$(BUILD)/test-soak: $(call objects,$(call sources,tests/soak) tests/tls/certificates.c tests/tls/tunnel.c) \
                    $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS) $(shell $(PKG_CONFIG) --libs gnutls)

.PHONY: soak
soak: $(BUILD)/test-soak ## account for every job under mixed load and kills; takes SOAK_SECONDS= (1200), SOAK_SEED=
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' $(SOAK_SERVER)
	@BUILD=$(BUILD)/sanitized SOAK_SECONDS=$(SOAK_SECONDS) SOAK_SEED=$(SOAK_SEED) \
	    CK_TIMEOUT_MULTIPLIER=$$(($(SOAK_SECONDS) / 60 + 3)) $<
