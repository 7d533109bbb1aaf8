/* The ways in which a real PostgreSQL could make a server lose what it has acknowledged. */
#include "fixture.h"

#define AWAITS_STANDBY "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

/* Commits wait for a synchronous standby that does not exist. */
static void hold_commits(const struct scratch *scratch, bool holds)
{
    sql(scratch, "ALTER SYSTEM SET synchronous_standby_names = '%s'; SELECT pg_reload_conf()",
        holds ? "absent" : "");
    if (holds)
        RUN_UNTIL(*sql(scratch, "SELECT count(*) > 0 " AWAITS_STANDBY) == 't');
}

static const char *const careless_settings[] = {
    "application_name = 'none'",
    "synchronous_commit = off",
    "synchronous_commit = local",
    "client_min_messages = error",
    "default_transaction_isolation = serializable",
};

static struct scratch *start_with(const char *setting)
{
    struct scratch *scratch = scratch_start();
    sql(scratch, "ALTER ROLE queue SET %s", setting);
    return scratch;
}

TEST_EACH(acknowledges_only_a_clean_commit, ROWS(careless_settings))
{
    struct scratch *scratch = start_with(careless_settings[_i]);
    struct node *node = start_active(scratch);
    struct peer *producer = connect_to(node), *observer = connect_to(node);

    hold_commits(scratch, true);
    peer_say(producer, "put 0 0 60 1\r\nx");
    peer_say(observer, "stats-tube default");
    /* The first cancels a heartbeat, which makes way for the put if that is taken for a commit. */
    for (int i = 0; i < 4; i++) {
        RUN_UNTIL(*sql(scratch, "SELECT pg_%s_backend(pid) " AWAITS_STANDBY,
                       i < 3 ? "cancel" : "terminate") == 't');
        run_for(0.05);
    }
    ck_assert_str_eq(producer->reply, "");
    ck_assert_str_eq(observer->reply, "");
    ck_assert_str_ne(node->state->problem, "");

    hold_commits(scratch, false);
    hear_from(producer, "INSERTED 1");
    hear_from(observer, "OK");
    ck_assert_uint_eq(node->state->epoch, 1);
    ck_assert_uint_eq(node_digest(start_standby(scratch)), node_digest(node));
}

TEST_EACH(a_takeover_behind_an_append_fails, 2)
{
    struct scratch *scratch = start_with(careless_settings[_i * (ROWS(careless_settings) - 1)]);
    struct node *active = start_active(scratch), *standby = start_standby(scratch);
    struct peer *peer = connect_to(active);

    hold_commits(scratch, true);
    peer_say(peer, "put 0 0 60 1\r\nx");
    RUN_UNTIL(*sql(scratch, "SELECT count(*) FROM pg_locks WHERE NOT granted") == '1');
    ck_assert(node_is(standby, CLUSTER_TAKING_OVER));

    hold_commits(scratch, false);
    hear_from(peer, "INSERTED 1");
    RUN_UNTIL(node_is(standby, CLUSTER_STANDBY) && engine_find_job(standby->engine, 1));
    ck_assert_uint_eq(standby->state->epoch, 1);
}

TEST(a_server_that_was_replaced_acknowledges_nothing)
{
    struct scratch *scratch = scratch_start();
    struct node *first = start_active(scratch), *second = start_standby(scratch);
    struct peer *peer = connect_to(first);
    exchange(peer, "put 0 0 60 1\r\nx", "INSERTED 1");

    AWAIT((node_turn(second, clock_now()), node_is(second, CLUSTER_ACTIVE)));
    peer_say(peer, "put 0 0 60 1\r\ny");
    RUN_UNTIL(node_is(first, CLUSTER_STANDBY));
    ck_assert_ptr_null(peer->node);
    ck_assert_str_eq(peer->reply, "");
    ck_assert_ptr_null(engine_find_job(first->engine, 2));
}

TEST(resumes_after_the_database_has_crashed)
{
    struct scratch *scratch = scratch_start();
    struct node *active = start_active(scratch), *standby = start_standby(scratch);
    struct peer *peer = connect_to(active);

    scratch_crash(scratch);
    peer_say(peer, "put 0 0 60 1\r\nx");
    run_for(2);
    ck_assert_str_eq(peer->reply, "");
    assert_contains(active->state->problem, "Connection refused");

    scratch_run(scratch);
    hear_from(peer, "INSERTED 1");
    RUN_UNTIL(engine_find_job(standby->engine, 1));
    ck_assert_uint_eq(standby->state->epoch, 1);
}

TEST(resumes_after_the_database_has_refused_writes)
{
    struct scratch *scratch = scratch_start();
    struct peer *peer = connect_to(start_active(scratch));
    sql(scratch, "ALTER TABLE beanstalkd.log ADD CONSTRAINT is_full CHECK (false) NOT VALID");
    peer_say(peer, "put 0 0 60 1\r\nx");
    RUN_UNTIL(strstr(peer->node->state->problem, "is_full"));
    ck_assert_str_eq(peer->reply, "");
    sql(scratch, "ALTER TABLE beanstalkd.log DROP CONSTRAINT is_full");
    hear_from(peer, "INSERTED 1");
}

/* The copy is from before the last jobs, or even before the tables. */
TEST_EACH(writes_again_what_the_database_has_lost, 2)
{
    struct scratch *primary = scratch_start(), *copy = _i == 0 ? scratch_copy(primary) : NULL;
    struct node *active = start_active(primary), *standby = start_standby(primary);
    struct peer *peer = connect_to(active);
    exchange(peer, "put 0 0 60 3\r\none", "INSERTED 1");
    copy = copy ? copy : scratch_copy(primary);
    exchange(peer, "put 0 0 60 3\r\ntwo", "INSERTED 2");
    exchange(peer, "delete 1", "DELETED");
    RUN_UNTIL(!engine_find_job(standby->engine, 1) && engine_find_job(standby->engine, 2));

    scratch_crash(primary);
    test_run(NULL, "cd %s && rm standby.signal && echo port = %d >>postgresql.conf",
             copy->directory, primary->port);
    copy->port = primary->port;
    scratch_run(copy);
    exchange(peer, "put 0 0 60 5\r\nthree", "INSERTED 3");
    ck_assert_uint_eq(active->state->rollbacks, 1);
    assert_contains(logged(), "the database has lost commits");

    uint64_t digest = node_digest(active);
    node_stop(active);
    RUN_UNTIL(node_is(standby, CLUSTER_ACTIVE));
    ck_assert_uint_eq(node_digest(standby), digest);
}

static const struct {
    const char *statement, *message;
    bool is_fatal;
} damage[] = {
    {"UPDATE beanstalkd.log SET data = data || 'x' WHERE data <> ''", "is damaged", true},
    {"UPDATE beanstalkd.log SET next_id = 7", "is damaged", true},
    {"UPDATE beanstalkd.format SET version = 2", "a later release", true},
    {"DELETE FROM beanstalkd.log WHERE position('one' IN data) > 0", "has a gap", false},
    {"DELETE FROM beanstalkd.log WHERE position = 1", "has a gap", false},
};

TEST_EACH(never_serves_a_damaged_log, ROWS(damage))
{
    struct scratch *scratch = scratch_start();
    struct node *node = start_active(scratch);
    struct peer *peer = connect_to(node);
    exchange(peer, "put 0 0 60 3\r\none", "INSERTED 1");
    exchange(peer, "put 0 0 60 3\r\ntwo", "INSERTED 2");
    node_stop(node);
    sql(scratch, "%s", damage[_i].statement);

    node = start_node_on(scratch->url, "default", NULL);
    RUN_UNTIL(*node->state->problem);
    assert_contains(logged(), damage[_i].message);
    ck_assert_int_eq(node->has_failed, damage[_i].is_fatal);
    ck_assert(node_is(node, CLUSTER_LOADING));
}
