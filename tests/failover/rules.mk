.PHONY: check-failover run-failover failover-packages

# How long the faults at random go on.
FAILOVER_SECONDS ?= 10

$(BUILD)/test-failover: $(call objects,$(wildcard tests/failover/*.c) tests/clients/programs.c \
                                       tests/tls/certificates.c tests/tls/tunnel.c) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS) $(E2E_LIBS)

$(BUILD)/debian/pgbouncer:
	tests/support/unpack-package $@ pgbouncer

# One at a time, since apt has one lock.
failover-packages:
	@tests/postgres/install-postgres
	@$(INSTALL_PACKAGES) $(PACKAGES) nftables openssl libc-ares2 libevent-dev
	@$(MAKE) --no-print-directory $(BUILD)/debian/pgbouncer
	@$(MAKE) --no-print-directory $(CLIENT_MODULES)

check-failover: failover-packages ## run servers on a scratch PostgreSQL through faults; FAILOVER_SECONDS=
	@$(MAKE) --no-print-directory $(PROGRAMS) $(BUILD)/test-failover
	@BUILD=$(BUILD) TEST_JOBS=2 FAILOVER_SECONDS=$(FAILOVER_SECONDS) \
	    CK_TIMEOUT_MULTIPLIER=$$((3 + $(FAILOVER_SECONDS) / 50)) $(BUILD)/test-failover

run-failover: all ## start a scratch PostgreSQL and two servers, on ports 11300 and 11301
	@tests/postgres/install-postgres
	@BUILD=$(BUILD) tests/failover/try
