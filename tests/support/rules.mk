DEBIAN_BEANSTALKD ?= $(BUILD)/debian/beanstalkd

$(BUILD)/debian/beanstalkd:
	.ci/debian-beanstalkd $(@D)
