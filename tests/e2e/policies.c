/* Tube policies, seen by producers and workers that know nothing of them. */
#include "steps.h"

static void set(struct test_client *client, const char *setting)
{
    ask(client, test_format("set-policy %s", setting), "POLICY_SET");
}

static void fail_once(struct test_client *worker, long id)
{
    reserve_job(worker, id);
    ask(worker, test_format("release %ld 0 0", id), "RELEASED");
}

static const char *const settings[][2] = {
    {"max-attempts", "5"}, {"dead-letter", "failed"}, {"backoff", "0.25"}, {"backoff-max", "90"},
    {"max-jobs", "1000"},  {"max-reserved", "2"},     {"rate", "10"},      {"ttl", "3600"},
    {"unique", "on"},      {"max-crashes", "2"},      {"burst", "5"},      {"lanes", "on"},
    {"weight", "3"},
};

TEST(each_key_is_explained_set_shown_and_cleared)
{
    struct test_client *client = dial_new_server("");

    for (int i = 0; i < ROWS(settings); i++) {
        const char *key = settings[i][0], *value = settings[i][1];
        assert_contains(ask_body(client, "help set-policy"), key);
        set(client, test_format("mail %s %s", key, value));
        expect_field(client, "stats-policy mail", key, value);
        set(client, test_format("mail %s off", key));
        ask(client, "stats-tube mail", "NOT_FOUND");
    }
    expect_field(client, "stats", "current-tubes", "1");
}

TEST(release_disconnect_and_timeout_each_use_an_attempt)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *crashing = dial(server);

    set(client, "default max-attempts 3");
    ask(client, "put 0 0 1 1\r\nx", "INSERTED 1");
    fail_once(client, 1);
    reserve_job(crashing, 1);
    hang_up(crashing);
    ask(client, "reserve", "RESERVED 1 1\r\nx");
    await_field(client, "stats-job 1", "state", "buried");
    expect_field(client, "stats-policy default", "exhausted", "1");
}

static const char *const second_chances[][2] = {
    {"kick 1", "KICKED 1"},
    {"kick-job 1", "KICKED"},
    {"move-job 1 other", "MOVED 1"},
};

TEST_EACH(a_kick_or_a_move_grants_new_attempts, ROWS(second_chances))
{
    struct test_client *client = dial_new_server("");

    set(client, "default max-attempts 2");
    set(client, "other max-attempts 2");
    put_job(client, "x");
    for (int round = 0; round < 2; round++) {
        fail_once(client, 1);
        expect_state(client, 1, "ready");
        fail_once(client, 1);
        expect_state(client, 1, "buried");
        ask(client, second_chances[_i][0], second_chances[_i][1]);
    }
    expect_job(client, 1, "reserves", "4");
}

TEST(an_exhausted_job_reaches_the_dead_letter_tube_whatever_its_limits)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *failed = dial_tube(server, "failed");

    set(client, "default max-attempts 1");
    set(client, "default dead-letter failed");
    set(client, "failed max-jobs 1");
    set(client, "failed unique on");
    put_job(failed, "x");
    fail_once(client, put_job(client, "x"));
    expect_job(client, 2, "tube", "failed");
    expect_job(client, 2, "releases", "1");
    drain_jobs(failed, 2);
}

TEST(a_cycle_of_dead_letter_tubes_is_refused)
{
    struct test_client *client = dial_new_server("");

    set(client, "a dead-letter b");
    set(client, "b dead-letter c");
    ask(client, "set-policy c dead-letter a", "BAD_FORMAT");
    ask(client, "set-policy b dead-letter b", "BAD_FORMAT");
    expect_field(client, "stats-policy b", "dead-letter", "c");
}

static void assert_backed_off(struct test_client *client, long seconds)
{
    expect_state(client, 1, "delayed");
    long left = ask_number(client, "stats-job 1", "time-left");
    ck_assert_int_ge(left, seconds - PATIENCE_SECONDS);
    ck_assert_int_le(left, seconds + seconds / 4);
}

TEST(backoff_doubles_up_to_its_maximum_unless_the_worker_gives_a_delay)
{
    struct test_client *client = dial_new_server("");
    static const long delays[] = {500, 1000, 2000, 3600, 3600};

    set(client, "default backoff 500");
    put_job(client, "x");
    for (int i = 0; i < ROWS(delays); i++) {
        fail_once(client, 1);
        assert_backed_off(client, delays[i]);
    }
    set(client, "default backoff-max 700");
    fail_once(client, 1);
    assert_backed_off(client, 700);
    reserve_job(client, 1);
    ask(client, "release 1 0 100", "RELEASED");
    assert_backed_off(client, 100);
}

TEST(the_job_of_a_lost_worker_returns_after_the_backoff)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *crashing = dial(server);

    set(client, "default backoff 0.1");
    reserve_job(crashing, put_job(client, "x"));
    double start = test_now();
    hang_up(crashing);
    ask(client, "reserve", "RESERVED 1 1\r\nx");
    assert_lasted(start, 0.1);
}

TEST(max_jobs_counts_every_state)
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    set(client, "default max-jobs 4");
    ask(client, "put 0 0 60 8\r\ndelete 1", "OUT_OF_MEMORY");
    expect_field(client, "stats-policy default", "refused", "1");
    ask(client, "delete 1", "DELETED");
    put_job(client, "x");
}

TEST(max_reserved_holds_back_one_tube_and_wakes_a_worker_when_it_allows)
{
    struct test_server *server = test_server_start("");
    struct test_client *first = dial(server), *second = dial(server);

    set(first, "default max-reserved 1");
    put_jobs(first, 3, 1);
    put_job(dial_tube(server, "free"), "f");
    ask(first, "reserve", "RESERVED 1 1\r\n ");
    ask(second, "watch free", "WATCHING 2");
    ask(second, "reserve", "RESERVED 4 1\r\nf");
    start_waiting(second, first, 1);
    ask(first, "delete 1", "DELETED");
    expect(second, "RESERVED 2 1\r\n ");
    start_waiting(first, second, 1);
    set(second, "default max-reserved off");
    expect(first, "RESERVED 3 1\r\n ");
}

TEST(rate_spreads_reservations)
{
    struct test_client *client = dial_new_server("");

    set(client, "default rate 50");
    put_jobs(client, 11, 1);
    double start = test_now();
    for (int i = 0; i <= 10; i++) {
        ask(client, "reserve", test_format("RESERVED %d 1\r\n ", i + 1));
        assert_lasted(start, i / 50.0);
    }
}

TEST(ttl_deletes_only_old_jobs_that_have_been_ready)
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    set(client, "default ttl 0.05");
    await_field(client, "stats-policy default", "expired", "1");
    ask(client, "peek 1", "NOT_FOUND");
    expect_state(client, 2, "delayed");
    expect_state(client, 3, "reserved");
    expect_state(client, 4, "buried");
}

TEST(ttl_prefers_the_dead_letter_tube)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *stale = dial_tube(server, "stale");

    set(client, "default ttl 0.1");
    set(client, "default dead-letter stale");
    double start = test_now();
    ask(client, "put 0 0.1 60 1\r\nx", "INSERTED 1");
    ask(stale, "reserve", "RESERVED 1 1\r\nx");
    assert_lasted(start, 0.2);
}

TEST(unique_repeats_only_ready_and_delayed_jobs_of_the_tube)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server);

    put_one_in_each_state(client);
    set(client, "default unique on");
    ck_assert_int_eq(put_job(client, "a"), 1);
    ck_assert_int_eq(put_job(client, "b"), 2);
    ck_assert_int_gt(put_job(client, "c"), 4);
    ck_assert_int_gt(put_job(client, "d"), 4);
    ck_assert_int_gt(put_job(client, "aa"), 4);
    ck_assert_int_gt(put_job(dial_tube(server, "other"), "a"), 4);
    expect_field(client, "stats-policy default", "deduplicated", "2");
    expect_field(client, "stats-tube default", "current-jobs-ready", "5");
}

TEST(a_repeated_key_answers_with_the_state_of_its_job)
{
    struct test_client *client = dial_new_server("");
    const char *repeat = "put 0 0 60 5 idp:order-7\r\nother";

    ask(client, "put 0 600 60 1 idp:order-7\r\nx", "INSERTED 1");
    ask(client, repeat, "INSERTED 1 DELAYED");
    ask(client, "kick 1", "KICKED 1");
    ask(client, repeat, "INSERTED 1 READY");
    ask(client, "reserve", "RESERVED 1 1\r\nx");
    ask(client, repeat, "INSERTED 1 RESERVED");
    ask(client, "bury 1 0", "BURIED");
    ask(client, repeat, "INSERTED 1 BURIED");
    ask(client, "delete 1", "DELETED");
    ask(client, repeat, "INSERTED 2");
}

TEST(a_key_belongs_to_one_tube_and_may_be_as_long_as_a_name)
{
    struct test_client *client = dial_new_server("");
    const char *put = test_format("put 4294967295 0 60 1 idp:%s:600\r\nx", repeated('k', 200));

    ask(client, put, "INSERTED 1");
    ask(client, put, "INSERTED 1 READY");
    ask(client, "use other", "USING other");
    ask(client, put, "INSERTED 2");
}

TEST(a_key_is_remembered_for_a_while_after_deletion)
{
    struct test_client *client = dial_new_server("");

    ask(client, "put 0 0 60 1 idp:long:600\r\nx", "INSERTED 1");
    ask(client, "put 0 0 60 1 idp:short:0.05\r\nx", "INSERTED 2");
    drain_jobs(client, 2);
    ask(client, "reserve-with-timeout 0.06", "TIMED_OUT");
    ask(client, "put 0 0 60 1 idp:long\r\nx", "INSERTED 1 DELETED");
    ask(client, "put 0 0 60 1 idp:short\r\nx", "INSERTED 3");
}
