$(BUILD)/test-e2e: $(call objects,$(call sources,tests/e2e)) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS) $(E2E_LIBS)
