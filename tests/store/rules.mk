# These tests run the store on a simulated disk, with simulated threads, and read what it logs.
SIMULATED := src/wal/disk.c src/wal/io_thread.c src/base/log.c
STORE_SOURCES := $(filter-out $(SIMULATED),$(BASE_SOURCES) \
                   $(call sources,src/engine src/record src/wal src/store)) \
                 $(call sources,tests/store/sim)

TEST_PROGRAMS += $(BUILD)/test-store
$(BUILD)/test-store: $(call objects,$(STORE_SOURCES) $(call sources,tests/store)) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS)

$(BUILD)/test-e2e: | $(BUILD)/disk-faults.so
$(BUILD)/disk-faults.so: tests/store/preload/disk_faults.c

.PHONY: check-crashes check-import fuzz-store

CRASHES ?= 100000
check-crashes: $(BUILD)/test-store ## crash the log in the simulator CRASHES times
	@CRASHES=$(CRASHES) CK_RUN_CASE=keeps_what_was_acknowledged CK_TIMEOUT_MULTIPLIER=100 $<

$(BUILD)/test-import: $(call objects,tests/store/debian/import.c) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS)

# This file is read before the one that sets DEBIAN_BEANSTALKD, so a second make asks for it.
check-import: $(BUILD)/beanstalkd $(BUILD)/test-import ## import a binlog that Debian's beanstalkd writes
	@$(MAKE) --no-print-directory --silent $(DEBIAN_BEANSTALKD)
	@BUILD=$(BUILD) REFERENCE=$(DEBIAN_BEANSTALKD) $(BUILD)/test-import

FUZZ_SECONDS ?= 60
$(BUILD)/fuzz-store: tests/store/fuzz/readers.c $(STORE_SOURCES) $(wildcard include/*/*.h src/*/*.h)
	@mkdir -p $(@D)
	clang $(LANGUAGE) $(INCLUDES) -Itests $(SANITIZE) -fsanitize=fuzzer -o $@ $(filter %.c,$^)

fuzz-store: $(BUILD)/fuzz-store ## fuzz the readers of the log and the old binlog for FUZZ_SECONDS
	@mkdir -p $(BUILD)/corpus/store
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -artifact_prefix=$(BUILD)/ $(BUILD)/corpus/store
