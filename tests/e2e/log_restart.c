/* What a restart brings back. */
#include "log_steps.h"

#include <unistd.h>

TEST_EACH(every_state_survives_a_kill, ROWS(sync_modes))
{
    struct test_server *server = start_on(test_directory(), sync_modes[_i]);
    struct test_client *client = dial(server);
    put_one_in_each_state(client);
    ask(client, "delete 1", "DELETED");

    client = crash(server);
    ask(client, "peek 1", "NOT_FOUND");
    ask(client, "peek-delayed", "FOUND 2 1\r\nb");
    ck_assert_int_gt(ask_number(client, "stats-job 2", "time-left"), 500);
    ask(client, "peek-ready", "FOUND 3 1\r\nc");
    expect_job(client, 3, "reserves", "0");
    ask(client, "peek-buried", "FOUND 4 1\r\nd");
    ck_assert_int_eq(put_job(client, "e"), 5);
}

TEST(a_release_keeps_its_priority_and_counts)
{
    struct test_server *server = start_on(test_directory(), "");
    struct test_client *client = dial(server);
    put_job(client, "a");
    for (int i = 0; i < 50; i++) {
        reserve_job(client, 1);
        ask(client, "release 1 900 0", "RELEASED");
    }

    client = crash(server);
    expect_job(client, 1, "pri", "900");
    expect_job(client, 1, "reserves", "50");
    expect_job(client, 1, "releases", "50");
}

TEST(buried_jobs_keep_their_order_through_compaction)
{
    static const int order[] = {2, 3, 1};
    struct test_server *server = start_on(test_directory(), "-s 8192");
    struct test_client *client = dial(server);
    put_jobs(client, 3, 1);
    for (int i = 0; i < 3; i++)
        bury_job(client, order[i]);
    expect_job(client, 1, "file", "1");

    churn(server);
    ck_assert_int_ge(ask_number(client, "stats", "binlog-records-migrated"), 3);
    ck_assert_int_gt(ask_number(client, "stats-job 1", "file"), 1);
    crash(server);
    client = crash(server);
    for (int i = 0; i < 3; i++) {
        expect_job(client, order[i], "buries", "1");
        ask(client, "kick 1", "KICKED 1");
        expect_state(client, order[i], "ready");
    }
}

TEST_EACH(pauses_policies_moves_and_keys_survive, 2)
{
    struct test_server *server = start_on(test_directory(), "-s 8192");
    struct test_client *client = dial(server);
    ask(client, "pause-tube default 600", "PAUSED");
    ask(client, "set-policy mail max-attempts 2", "POLICY_SET");
    ask(client, "set-policy mail dead-letter failed", "POLICY_SET");
    ask(client, "put 0 0 60 1 idp:gone:600\r\na", "INSERTED 1");
    ask(client, "put 0 0 60 1 idp:here\r\nb", "INSERTED 2");
    ask(client, "delete 1", "DELETED");
    ask(client, test_format("move-job %ld mail", put_job(client, "c")), "MOVED 1");
    reserve_job(client, 3);
    ask(client, "release 3 0 0", "RELEASED");
    if (_i == 1)
        churn(server);

    client = crash(server);
    expect_field(client, "stats-tube default", "pause", "600");
    ask(client, "reserve-with-timeout 0", "TIMED_OUT");
    ask(client, "put 0 0 60 1 idp:gone\r\na", "INSERTED 1 DELETED");
    ask(client, "put 0 0 60 1 idp:here\r\nb", "INSERTED 2 READY");
    reserve_job(client, 3);
    ask(client, "release 3 0 0", "RELEASED");
    expect_job(client, 3, "tube", "failed");
}

TEST(stopping_uses_up_no_attempt)
{
    struct test_server *server = start_on(test_directory(), "");
    struct test_client *client = dial(server);
    ask(client, "set-policy default max-attempts 1", "POLICY_SET");
    reserve_job(client, put_job(client, "a"));
    test_server_stop(server);
    test_server_restart(server);
    expect_state(dial(server), 1, "ready");
}

TEST_EACH(ids_only_rise, ROWS(sync_modes))
{
    struct test_server *server =
        start_on(test_directory(), test_format("-s 4096 %s", sync_modes[_i]));
    churn(server);
    struct test_client *client = dial(server);
    long id = put_job(client, "a");
    ask(client, test_format("delete %ld", id), "DELETED");

    crash(server);
    test_server_stop(server);
    test_server_restart(server);
    /* It listens before it has opened the log, and a kill in the middle of that may skip ids. */
    ask(dial(server), "list-tube-used", "USING default");
    ck_assert_int_eq(put_job(crash(server), "b"), id + 1);
}

TEST(a_job_may_be_larger_than_a_file_and_than_a_later_limit)
{
    const char *directory = test_directory(), *body = repeated('x', 3000000);
    struct test_server *server = start_on(directory, "-s 4096 -z 3000000");
    struct test_client *client = dial(server);
    put_job(client, body);
    put_job(client, "after");

    server->flags = test_format("-b %s -z 10", directory);
    client = crash(server);
    say(client, "peek 1");
    ck_assert(strcmp(hear(client), test_format("FOUND 1 3000000\r\n%s", body)) == 0);
    ask(client, "peek 2", "FOUND 2 5\r\nafter");
}

TEST(a_log_that_holds_more_than_the_memory_limit_loads)
{
    const char *directory = test_directory();
    struct test_server *server = start_on(directory, "");
    put_jobs(dial(server), 100, 50000);
    server->flags = test_format("-b %s --max-memory 2M", directory);

    struct test_client *client = crash(server);
    ask(client, "put 0 0 60 1\r\na", "OUT_OF_MEMORY");
    drain_jobs(client, 100);
}

TEST(the_wall_clock_counts_only_while_the_server_is_down)
{
    const char *link = test_format("%s/shift", test_directory());
    struct test_server *server = test_server_start_as(
        test_format(PRELOAD("wall-clock.so") "WALL_CLOCK_SHIFT=%s $BUILD/beanstalkd", link),
        test_format("-b %s", test_directory()));
    struct test_client *client = dial(server);
    ask(client, "put 0 3000 60 1\r\na", "INSERTED 1");
    ask(client, "put 0 4000 60 1\r\nb", "INSERTED 2");
    ck_assert_int_eq(symlink("7200", link), 0);
    expect_state(client, 1, "delayed");
    test_server_stop(server);
    test_server_restart(server);
    ck_assert_int_ge(ask_number(dial(server), "stats-job 1", "time-left"), 2900);

    test_server_kill(server);
    ck_assert(unlink(link) == 0 && symlink("10800", link) == 0);
    test_server_restart(server);
    client = dial(server);
    expect_state(client, 1, "ready");
    ck_assert_int_le(ask_number(client, "stats-job 2", "time-left"), 400);
    ck_assert_int_ge(ask_number(client, "stats-job 2", "time-left"), 300);
}

TEST(disk_use_follows_the_live_data)
{
    enum { FILE_SIZE = 65536 };
    const char *directory = test_directory();
    struct test_client *client = dial(start_on(directory, test_format("-f50 -s %d", FILE_SIZE)));
    put_jobs(client, 100, 10);

    char *round = test_format("%s", "");
    for (int id = 1; id <= 100; id++)
        round = test_format("%sreserve-job %d\r\nrelease %d 0 600\r\n", round, id, id);
    for (int i = 0; i < 600; i++) {
        say_bytes(client, round, strlen(round));
        for (int reply = 0; reply < 200; reply++)
            hear(client);
    }
    expect_job(client, 100, "releases", "600");
    ck_assert_int_ge(ask_number(client, "stats", "binlog-records-written"), 60100);
    AWAIT(directory_size(directory) < 6 * FILE_SIZE);
}

TEST(the_directory_is_made_private_and_locked)
{
    const char *directory = test_format("%s/new/log", test_directory());
    put_job(dial(start_on(directory, "")), "a");
    ck_assert_str_eq(test_run(NULL, "find %s -perm /077", directory).out, "");
    assert_contains(refusal_on(directory), "another server is using it");
    assert_contains(refusal_on(test_format("%s/state", directory)), "Not a directory");
}

TEST(a_flipped_byte_is_reported_and_never_served)
{
    const char *directory = test_directory();
    struct test_server *server = start_on(directory, "");
    struct test_client *client = dial(server);
    put_job(client, "first");
    put_job(client, "second");
    put_job(client, "third");
    test_server_kill(server);
    ck_assert_int_eq(test_run(NULL, "LC_ALL=C sed -i s/second/secone/ %s/log.*", directory).status,
                     0);

    const char *refusal = refusal_on(directory);
    assert_contains(refusal, test_format("%s/log.00000001.", directory));
    assert_contains(refusal, "is damaged at offset 60; start once with --salvage");

    server = start_on(directory, "--salvage");
    client = dial(server);
    ask(client, "peek 1", "FOUND 1 5\r\nfirst");
    ask(client, "peek 2", "NOT_FOUND");
    ask(client, "peek 3", "FOUND 3 5\r\nthird");
    assert_contains(test_server_log(server), "with job 2");
    ck_assert_int_eq(test_run(NULL, "grep -q secone %s/damaged.log.*", directory).status, 0);
}
