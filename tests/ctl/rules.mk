ifeq ($(CTL_MISSING),)

TEST_PROGRAMS += $(BUILD)/test-ctl

$(BUILD)/test-ctl: $(call objects,$(call sources,tests/ctl)) $(TEST_SUPPORT) \
                   $(filter-out %/main.o,$(CTL_OBJECTS))
	$(LINK) -o $@ $^ $(TEST_LIBS) $(CTL_LIBS)

$(BUILD)/test-ctl-debian: $(call objects,$(call sources,tests/ctl/debian)) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS)

.PHONY: check-ctl-debian
check-ctl-debian: $(PROGRAMS) $(BUILD)/test-ctl-debian $(DEBIAN_BEANSTALKD) ## run beanstalkctl against Debian's beanstalkd
	BUILD=$(BUILD) DEBIAN_BEANSTALKD=$(DEBIAN_BEANSTALKD) $(BUILD)/test-ctl-debian

endif
