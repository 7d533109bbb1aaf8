FUZZ_SECONDS ?= 60
FUZZ_BUILD := $(BUILD)/fuzz
# Tiny slices let a short input stop a task halfway. Clang 14 does not say that ASan is on.
FUZZ_CFLAGS := $(SANITIZE) -fsanitize=fuzzer-no-link -D__SANITIZE_ADDRESS__ -DENGINE_SLICE=5
FUZZ_SOURCES := $(call sources,tests/fuzz) $(addprefix tests/unit/harness/,sim.c invariants.c faults.c) \
                $(filter-out src/base/memory.c,$(CORE_SOURCES))

.PHONY: fuzz
fuzz: ## fuzz the protocol and the engine for FUZZ_SECONDS (60), installing clang if need be
	@$(INSTALL_PACKAGES) clang libclang-rt-dev
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='$(FUZZ_CFLAGS)' \
	    $(FUZZ_BUILD)/fuzzer
	@mkdir -p $(FUZZ_BUILD)/corpus
	$(FUZZ_BUILD)/fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -len_control=0 -timeout=20 \
	    -artifact_prefix=$(FUZZ_BUILD)/ -print_final_stats=1 $(FUZZ_BUILD)/corpus

$(BUILD)/fuzzer: $(call objects,$(FUZZ_SOURCES)) $(BUILD)/obj/tests/unit/real_memory.o
	$(LINK) -fsanitize=fuzzer -o $@ $^
