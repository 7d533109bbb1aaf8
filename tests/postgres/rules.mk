# These tests read what is logged.
NODE_SOURCES := $(filter-out src/base/log.c,$(CORE_SOURCES)) \
                $(call sources,src/record src/wal src/store) tests/postgres/node.c

TEST_PROGRAMS += $(BUILD)/test-cluster
$(BUILD)/test-cluster: $(call objects,$(NODE_SOURCES) $(CLUSTER_SOURCES) \
                         $(call sources,tests/postgres/sim)) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS)

$(BUILD)/test-postgres: $(call objects,$(NODE_SOURCES) $(call sources,tests/postgres/libpq)) \
                        $(POSTGRES_OBJECTS) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS) $(LIBPQ_LIBS)

.PHONY: check-postgres

check-postgres: ## test the log in PostgreSQL, on scratch databases
	@tests/postgres/install-postgres
	@$(INSTALL_PACKAGES) $(PACKAGES)
	@$(MAKE) --no-print-directory $(BUILD)/beanstalkd $(BUILD)/test-postgres
	@BUILD=$(BUILD) TEST_JOBS=$(TEST_JOBS) $(BUILD)/test-postgres
