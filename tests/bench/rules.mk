# doc/performance.md describes the benchmark.

BENCH_TLS := $(call have,gnutls)
BENCH_SOURCES := $(filter-out %/floor.c $(if $(BENCH_TLS),%/no_tls.c,%/tls.c),$(wildcard tests/bench/*.c))
BENCH_BASE := src/base/clock.c src/base/number.c
BENCH_CTL := $(filter %/beanstalkctl,$(PROGRAMS))

$(BUILD)/bench/bench: $(call objects,$(BENCH_SOURCES) $(BENCH_BASE))
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lm $(if $(BENCH_TLS),$(shell $(PKG_CONFIG) --libs gnutls)) $(LDLIBS)

$(BUILD)/bench/floor: $(call objects,$(addprefix tests/bench/,floor.c wire.c no_tls.c util.c) $(BENCH_BASE))
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LDLIBS)

$(BUILD)/bench/bench: | $(BUILD)/bench/slow-sync.so
$(BUILD)/bench/slow-sync.so: tests/bench/preload/slow_sync.c

BENCH_SERVERS = --ours $(BUILD)/beanstalkd --debian $(DEBIAN_BEANSTALKD) \
                --floor $(BUILD)/bench/floor $(addprefix --peer ,$(PEERS))

.PHONY: bench
# The rules that name Debian's binary are read after these.
.SECONDEXPANSION:
bench: $(PROGRAMS) $(BUILD)/bench/bench $(BUILD)/bench/floor $$(DEBIAN_BEANSTALKD) ## measure speed and memory; takes ONLY=, ROUNDS=, SECONDS=, PEERS=, CONNECT=
	@$(BUILD)/bench/bench --scratch $(BUILD)/bench $(addprefix --ctl ,$(BENCH_CTL)) \
	    --postgres tests/postgres/scratch-postgres \
	    $(if $(CONNECT),--connect $(CONNECT),$(BENCH_SERVERS)) \
	    $(addprefix --rounds ,$(ROUNDS)) $(addprefix --seconds ,$(SECONDS)) $(ONLY)
