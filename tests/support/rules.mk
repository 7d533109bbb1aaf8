# A library for LD_PRELOAD. Another rule names its source.
$(BUILD)/%.so: $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC -o $@ $(filter %.c,$^)

DEBIAN_BEANSTALKD ?= $(BUILD)/debian/beanstalkd

$(BUILD)/debian/beanstalkd:
	tests/support/unpack-package $@ beanstalkd
