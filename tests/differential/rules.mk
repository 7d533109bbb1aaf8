$(BUILD)/test-differential: $(call objects,$(call sources,tests/differential)) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS)

# This file is read before the one that sets DEBIAN_BEANSTALKD, so a second make asks for it.
.PHONY: check-differential
check-differential: $(BUILD)/beanstalkd $(BUILD)/test-differential ## compare with Debian's beanstalkd; SEEDS= runs more
	@$(INSTALL_PACKAGES) netcat-openbsd netcat-traditional iproute2 netbase
	@$(MAKE) --no-print-directory --silent $(DEBIAN_BEANSTALKD)
	@BUILD=$(BUILD) REFERENCE=$(DEBIAN_BEANSTALKD) SEEDS=$(SEEDS) TEST_JOBS=$(TEST_JOBS) \
	    $(BUILD)/test-differential
