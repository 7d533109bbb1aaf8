/* beanstalkctl against Debian's beanstalkd, which $DEBIAN_BEANSTALKD names. */
#include "ctl/run.h"

static void end_server(void *server)
{
    test_server_kill(server);
}

static struct test_server *start_old_server(const char *flags)
{
    struct test_server *server = aim_at(test_server_start_as("$DEBIAN_BEANSTALKD", flags));

    /* It does not exit with 0 on SIGTERM, as the harness expects. */
    test_defer(end_server, server);
    return server;
}

TEST(the_everyday_commands_work)
{
    struct test_client *client = dial(start_old_server(""));

    put_one_in_each_state(client);
    expect_output("seq 3 | $ctl put 007 --lines; $ctl work 007 --until-empty -- cat",
                  "put 3 jobs\n123");
    assert_contains(output_of(NULL, "$ctl tubes"), "default      1        1         1       1");
    assert_contains(output_of(NULL, "$ctl stats --json"), "\"version\": \"1.12\"");
    assert_contains(output_of(NULL, "$ctl top -n 1 -i 10ms"), "beanstalkd 1.12");
    expect_output("$ctl show 4 --body; $ctl pause default; $ctl resume default; $ctl delete 1",
                  "ddeleted 1 job\n");
    expect_output("$ctl kick default; $ctl kick default", "kicked 1 job\nkicked 0 jobs\n");
    expect_state(client, 2, "delayed");
    expect_output("$ctl kick default delayed", "kicked 1 job\n");
}

TEST(waiting_dry_runs_and_time_limits_work)
{
    struct test_client *client = dial(start_old_server(""));

    expect_output("$ctl put a x; $ctl put b y; $ctl delete 1 --dry-run | tail -n 1",
                  "1\n2\nwould delete 1 job\n");
    expect_failure("$ctl wait a --time-limit 1ms", 1, "gave up with 1 job left");
    expect_failure("$ctl work a b --until-empty --time-limit 10ms -- sleep 60", 1, "time limit");
    expect_job(client, 2, "delay", "10");
    expect_output("$ctl wait default", "");
}

TEST(the_shell_sends_it_no_data_to_run_as_commands)
{
    struct test_client *client = dial(start_old_server(""));

    put_job(client, "a");
    expect_failure("echo annotate-job 1 delete 1 | $ctl shell", 1, "lacks this command");
    expect_failure("printf 'put 0 0 1 8 grp:g\\ndelete 1\\n' | $ctl shell", 1, "which lacks");
    expect_state(client, 1, "ready");
}

static const char *const additions[] = {
    "jobs default",
    "connections",
    "move default a",
    "move --job 1 a",
    "flush default -y",
    "drain",
    "undrain",
    "retry default",
    "retry --job 4",
    "lanes default",
    "groups",
    "policy",
    "policy --file /dev/null -y",
    "kick default --match d",
    "delete default --match a -y",
    "put a 'delete 1' --group g",
    "put a 'delete 1' --concurrency-key k",
    "policy default",
    "disconnect 1",
    "kick default delayed",
    "pause default 0.5",
    "put a 'delete 1' --key k",
    "put a 'delete 1' --delay 250ms",
};

TEST_EACH(what_it_lacks_is_said_and_does_no_harm, ROWS(additions))
{
    struct test_client *client = dial(start_old_server(""));

    put_one_in_each_state(client);
    expect_failure(test_format("$ctl %s", additions[_i]), 1, "is an old beanstalkd, which lacks ");
    expect_state(client, 1, "ready");
    expect_state(client, 4, "buried");
}

TEST(jobs_migrate_both_ways)
{
    struct test_client *old = dial(start_old_server(""));

    put_one_in_each_state(old);
    expect_output("printf '\\0\\377' | $ctl put 007; $ctl pause 007 1h", "5\n");
    const char *dump = output_of(NULL, "$ctl dump");
    expect_job(old, 1, "reserves", "0");

    aim_at_new_server("");
    ck_assert_str_eq(output_of(dump, "$ctl restore"), "restored 5 jobs\n");
    dump = output_of(NULL, "$ctl dump");

    old = dial(start_old_server(""));
    ck_assert_str_eq(output_of(dump, "$ctl restore"), "restored 5 jobs\n");
    expect_state(old, 2, "delayed");
    ask(old, "peek-buried", "FOUND 5 1\r\nd");
    ck_assert_int_gt(ask_number(old, "stats-tube 007", "pause"), 3500);
    expect_output("$ctl show 4 --body | od -An -tx1", " 00 ff\n");
}

/* Of these, only the one with the best priority heads its queue. */
static const long survivors[] = {3, 9000, 15000, 29999};

/* Then with a log and a restart; then with every job reserved; then beside a busy worker. */
TEST_EACH(sparse_ids_are_all_found, 4)
{
    struct test_server *server = start_old_server(_i ? test_format("-b %s", test_directory()) : "");
    struct test_client *client = dial(server);

    output_of(NULL, "seq 30000 | $ctl put default --lines;"
                    "seq 30000 | grep -vx '3\\|9000\\|15000\\|29999' | xargs $ctl delete");
    reserve_job(client, 15000);
    ask(client, "release 15000 0 1", "RELEASED");
    if (_i > 0) {
        test_server_kill(server);
        test_server_restart(server);
        client = dial(server);
    }
    for (int i = 0; _i == 2 && i < ROWS(survivors); i++)
        reserve_job(client, survivors[i]);
    struct background busy = {0};
    if (_i == 3) {
        /* Ages are in whole seconds, and must show that these jobs are newer than the restart. */
        AWAIT(ask_number(client, "stats", "uptime") >= 2);
        output_of(NULL, "seq 3000 | $ctl put busy --lines");
        busy = start_background("$ctl work busy -- true", test_capture(""));
        AWAIT(ask_number(client, "stats", "cmd-delete") > 0);
    }
    expect_output("$ctl dump default | sed -n 's/.*body\":\"//; T; s/\"}//p'",
                  "3\n9000\n15000\n29999\n");
    if (busy.pid) {
        kill(busy.pid, SIGTERM);
        ck_assert_int_eq(test_wait(busy.pid), 0);
    }
}

/* One job in a version 7 log, from which the server's ids then go on. */
static void write_log(const char *directory, uint64_t id)
{
    struct {
        uint64_t id, priority;
        int64_t delay, ttr, size, created, deadline;
        uint32_t counters[5], state;
    } job = {.id = id, .ttr = 60000000000, .size = 3, .state = 1};
    FILE *file = fopen(test_format("%s/binlog.1", directory), "we");

    ck_assert_ptr_nonnull(file);
    fwrite((int32_t[]){7, 1}, sizeof(int32_t), 2, file);
    fputs("a", file);
    fwrite(&job, sizeof job, 1, file);
    fputs("x\r\n", file);
    fclose(file);
}

TEST(ids_that_begin_high_are_not_walked_up_to)
{
    const char *directory = test_directory();

    write_log(directory, 5000000000000);
    struct test_client *client = dial(start_old_server(test_format("-b %s", directory)));
    expect_output("seq 5000 | $ctl put a --lines --pri 0", "put 5000 jobs\n");
    const char *dump = output_of(NULL, "$ctl dump");
    ck_assert_int_eq(occurrences(dump, "\"body\""), 5001);
    assert_contains(dump, "{\"id\":5000000005000,");
    ck_assert_int_lt(ask_number(client, "stats", "cmd-stats-job"), 100000);
}
