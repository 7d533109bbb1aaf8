DEBIAN_BEANSTALKD ?= $(BUILD)/debian/beanstalkd

$(BUILD)/debian/beanstalkd:
	tests/support/unpack-package $@ beanstalkd
