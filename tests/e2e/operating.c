/* Commands that clear, kick and move jobs, and draining. */
#include "steps.h"

TEST(flush_tube_spares_reserved_jobs_and_other_tubes)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server);

    put_one_in_each_state(client);
    put_job(dial_tube(server, "other"), "e");
    ask(client, "flush-tube default", "FLUSHED 3");
    ask(client, "flush-tube default", "FLUSHED 0");
    expect_state(client, 3, "reserved");
    expect_state(client, 5, "ready");
}

static const char *const states[] = {"ready", "delayed", "reserved", "buried"};

TEST_EACH(flush_tube_takes_just_the_state_named, ROWS(states))
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    ask(client, test_format("flush-tube default %s", states[_i]), "FLUSHED 1");
    for (int i = 0; i < ROWS(states); i++)
        ask(client, test_format("delete %d", i + 1), i == _i ? "NOT_FOUND" : "DELETED");
}

TEST(kick_tube_never_touches_the_other_state)
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    bury_job(client, 1);
    ask(client, "use other", "USING other");
    ask(client, "kick-tube default delayed 10", "KICKED 1");
    ask(client, "kick-tube default delayed 10", "KICKED 0");
    ask(client, "kick-tube default buried 1", "KICKED 1");
    expect_state(client, 4, "ready");
    expect_state(client, 1, "buried");
}

TEST(a_moved_job_keeps_its_id_state_and_history)
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    for (int i = 0; i < ROWS(states); i++) {
        bool held = strcmp(states[i], "reserved") == 0;
        ask(client, test_format("move-job %d there", i + 1), held ? "NOT_FOUND" : "MOVED 1");
        expect_job(client, i + 1, "tube", held ? "default" : "there");
        expect_state(client, i + 1, states[i]);
    }
    ck_assert_int_gt(ask_number(client, "stats-job 2", "time-left"), 540);
    expect_job(client, 4, "buries", "1");
    expect_field(client, "stats-tube default", "current-jobs-buried", "0");
    expect_field(client, "stats-tube there", "current-jobs-buried", "1");
}

TEST(move_jobs_takes_the_head_of_one_queue_and_wakes_workers)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *worker = dial_tube(server, "there");

    put_one_in_each_state(client);
    put_jobs(client, 2, 1);
    start_waiting(worker, client, 1);
    ask(client, "move-jobs default there ready 2", "MOVED 2");
    expect(worker, "RESERVED 1 1\r\na");
    expect_job(client, 5, "tube", "there");
    expect_job(client, 6, "tube", "default");
    ask(client, "move-jobs default there buried 10", "MOVED 1");
    ask(client, "move-jobs default there delayed 10", "MOVED 1");
    ask(client, "move-jobs default there reserved 10", "BAD_FORMAT");
}

static const char *const on_something_unknown[] = {
    "flush-tube unknown",   "kick-tube unknown buried 1",
    "move-job 1 there",     "move-jobs unknown there ready 1",
    "close-connection 999", "stats-policy unknown",
};

TEST(an_unknown_tube_job_or_connection_is_not_found)
{
    struct test_client *client = dial_new_server("");

    for (int i = 0; i < ROWS(on_something_unknown); i++)
        ask(client, on_something_unknown[i], "NOT_FOUND");
    expect_field(client, "stats", "current-tubes", "1");
}

enum { MANY = 50000 };

TEST(commands_behind_long_bulk_work_see_all_of_it)
{
    struct test_client *client = dial_new_server("");

    put_jobs(client, MANY, 1);
    say(client, "move-jobs default there ready %d\r\npeek-ready\r\nflush-tube there\r\npeek %d",
        2 * MANY, MANY);
    expect(client, test_format("MOVED %d", MANY));
    expect(client, "NOT_FOUND");
    expect(client, test_format("FLUSHED %d", MANY));
    expect(client, "NOT_FOUND");
}

TEST(a_flush_accounts_for_every_job_while_a_producer_keeps_putting)
{
    struct test_server *server = test_server_start("");
    struct test_client *admin = dial(server), *producer = dial(server);

    put_jobs(producer, MANY, 1);
    say(admin, "flush-tube default");
    put_jobs(producer, MANY, 1);
    assert_contains(hear(admin), "FLUSHED ");
    long flushed = strtol(strchr(admin->reply, ' '), NULL, 10);
    ck_assert_int_ge(flushed, MANY);
    ck_assert_int_eq(ask_number(admin, "stats", "current-jobs-ready"), 2 * MANY - flushed);
}

TEST(bulk_work_outlives_the_connection_that_asked)
{
    struct test_server *server = test_server_start("");
    struct test_client *admin = dial(server);

    put_jobs(admin, MANY, 1);
    say(admin, "flush-tube default");
    hang_up(admin);
    await_field(dial(server), "stats", "current-jobs-ready", "0");
}

TEST(drain_refuses_puts_until_undrain)
{
    struct test_server *server = test_server_start("");
    struct test_client *admin = dial(server), *client = dial(server);

    put_job(client, "x");
    ask(admin, "drain", "DRAINING");
    expect_field(client, "stats", "draining", "true");
    ask(client, "put 0 0 60 8\r\ndelete 1", "DRAINING");
    drain_jobs(client, 1);
    ask(admin, "undrain", "NOT_DRAINING");
    put_job(client, "y");
}
