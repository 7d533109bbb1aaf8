DEBIAN_BEANSTALKD ?= $(BUILD)/debian/beanstalkd

$(BUILD)/debian/beanstalkd:
	.ci/unpack $@ beanstalkd
