.PHONY: check-metrics

PROMTOOL ?= $(BUILD)/debian/promtool

# Newer releases of Debian give the tool a package of its own.
$(BUILD)/debian/promtool:
	tests/support/unpack-package $@ promtool prometheus

$(BUILD)/test-metrics: $(call objects,tests/metrics/promtool.c) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS)

check-metrics: $(BUILD)/beanstalkd $(BUILD)/test-metrics $(PROMTOOL) ## check the metrics and the example alerts with promtool
	@BUILD=$(BUILD) PROMTOOL=$(PROMTOOL) $(BUILD)/test-metrics
