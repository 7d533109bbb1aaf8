.PHONY: check-packaging

$(BUILD)/test-packaging: $(call objects,$(call sources,tests/packaging)) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS)

# Three of the tests build the whole project.
check-packaging: deb dist ## unpack the package, and build from the tarball and a clone
	@$(INSTALL_PACKAGES) git systemd
	@$(MAKE) --no-print-directory $(BUILD)/test-packaging $(DEBIAN_BEANSTALKD)
	@BUILD=$(BUILD) DEB=$(abspath $(DEB)) TARBALL=$(abspath $(TARBALL)) CK_TIMEOUT_MULTIPLIER=10 \
	    DEBIAN_BEANSTALKD=$(abspath $(DEBIAN_BEANSTALKD)) $(BUILD)/test-packaging
