.PHONY: check-metrics

PROMTOOL ?= $(BUILD)/debian/promtool

# Installing the package would start a service. Newer releases of Debian give the tool its own.
$(BUILD)/debian/promtool:
	mkdir -p $(@D)/prometheus
	cd $(@D)/prometheus && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; }
	dpkg --fsys-tarfile $(@D)/prometheus/*.deb | tar -xO ./usr/bin/promtool >$@
	chmod +x $@
	rm -r $(@D)/prometheus

$(BUILD)/test-metrics: $(call objects,tests/metrics/promtool.c) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS)

check-metrics: $(BUILD)/beanstalkd $(BUILD)/test-metrics $(PROMTOOL) ## check the metrics and the example alerts with promtool
	@BUILD=$(BUILD) PROMTOOL=$(PROMTOOL) $(BUILD)/test-metrics
