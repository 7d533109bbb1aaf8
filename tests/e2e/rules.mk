# A sanitizer's own memory would swamp what these tests measure and limit.
LEFT_OUT += $(if $(findstring -fsanitize,$(CFLAGS)),$(wildcard tests/e2e/memory*.c))
# Some tests are generated from the command table.
E2E_SOURCES := $(call sources,tests/e2e) $(CORE_SOURCES)

TEST_PROGRAMS += $(BUILD)/test-e2e

$(BUILD)/test-e2e: $(call objects,$(E2E_SOURCES)) $(TEST_SUPPORT) \
                   | $(BUILD)/wall-clock.so $(BUILD)/hasty-tcp.so
	$(LINK) -o $@ $^ $(TEST_LIBS) $(E2E_LIBS)

$(BUILD)/wall-clock.so: tests/e2e/preload/wall_clock.c
$(BUILD)/hasty-tcp.so: tests/e2e/preload/hasty_tcp.c

$(BUILD)/test-e2e: | $(BUILD)/now
$(BUILD)/now: tests/e2e/preload/now.c $(BUILD)/flags
	$(CC) $(LANGUAGE) $(WARNINGS) -o $@ $<
