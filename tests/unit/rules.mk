# The tests run on a copy of memory.c under other names, behind harness/faults.c.
UNIT_SOURCES := $(call sources,tests/unit tests/unit/harness tests/unit/model) \
                tests/support/main.c tests/support/scope.c \
                $(filter-out src/base/memory.c,$(CORE_SOURCES)) $(call sources,src/record)
REAL_MEMORY := -Dmemory_alloc=real_memory_alloc -Dmemory_resize=real_memory_resize

TEST_PROGRAMS += $(BUILD)/test-unit

$(BUILD)/test-unit: $(call objects,$(UNIT_SOURCES)) $(BUILD)/obj/tests/unit/real_memory.o
	$(LINK) -o $@ $^ $(TEST_LIBS)

$(BUILD)/obj/tests/unit/real_memory.o: src/base/memory.c $(BUILD)/flags
	@mkdir -p $(@D)
	@$(COMPILE) $(REAL_MEMORY) -MMD -MP -c -o $@ $<

COVERAGE_BUILD := $(BUILD)/coverage
COVERAGE_OF := check

# Each source's lines, with ##### by those that never ran, go to build/coverage/report.
.PHONY: coverage
coverage: ## show the share of each source's lines that `make check` runs
	@find $(COVERAGE_BUILD) -name '*.gcda' -delete 2>/dev/null || :
	@$(MAKE) --no-print-directory BUILD=$(COVERAGE_BUILD) CFLAGS='-O0 -g --coverage' $(COVERAGE_OF)
	@tests/unit/report-coverage $(COVERAGE_BUILD)

.PHONY: check-unit
check-unit: have-check $(BUILD)/test-unit ## run only the tests that need no server
	@$(BUILD)/test-unit
