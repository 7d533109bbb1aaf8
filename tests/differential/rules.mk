$(BUILD)/test-differential: $(call objects,$(call sources,tests/differential)) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS)

.PHONY: check-differential
check-differential: $(BUILD)/beanstalkd $(BUILD)/test-differential $(DEBIAN_BEANSTALKD) ## compare with Debian's beanstalkd; SEEDS= runs more
	@$(INSTALL_PACKAGES) netcat-openbsd netcat-traditional iproute2 netbase
	@BUILD=$(BUILD) REFERENCE=$(DEBIAN_BEANSTALKD) SEEDS=$(SEEDS) TEST_JOBS=$(TEST_JOBS) \
	    $(BUILD)/test-differential
