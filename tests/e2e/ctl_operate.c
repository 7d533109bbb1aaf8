/* beanstalkctl's commands for looking and managing. */
#include "ctl/run.h"
#include "faulty_disk.h"

static struct test_client *server_with_each_state(void)
{
    struct test_client *client = aim_at_new_server("");

    put_one_in_each_state(client);
    return client;
}

TEST(tubes_are_aligned_for_people_and_typed_for_programs)
{
    server_with_each_state();
    expect_output("seq 100000 | $ctl put 007 --lines >/dev/null; $ctl pause 007; $ctl tubes",
                  "TUBE      READY  DELAYED  RESERVED  BURIED  WATCHING  WAITING  PAUSED\n"
                  "007      100000        0         0       0         0        0     yes\n"
                  "default       1        1         1       1         2        0       -\n");
    assert_contains(
        output_of(NULL, "$ctl tubes --json"),
        "[{\"name\": \"007\", \"current-jobs-urgent\": 0, \"current-jobs-ready\": 100000,");
}

TEST(stats_are_of_the_server_or_a_tube)
{
    server_with_each_state();
    assert_contains(output_of(NULL, "$ctl stats default"), "\ntotal-jobs             4\n");
    assert_contains(output_of(NULL, "$ctl stats --json"), "\"version\": \"1.13\"");
    assert_contains(output_of(NULL, "$ctl stats --json"), "\"draining\": false");
    expect_failure("$ctl stats nope", 1, "no such tube: nope");
    expect_failure("$ctl stats >/dev/full", 1, "cannot write the output: no space");
}

TEST(jobs_are_listed_and_left_alone)
{
    struct test_client *client = server_with_each_state();

    expect_output("$ctl jobs default | sed 's/^ *\\([^ ]*\\) *\\([^ ]*\\).* /\\1 \\2 /'",
                  "ID STATE BODY\n1 ready a\n2 delayed b\n3 reserved c\n4 buried d\n");
    const char *json = output_of(NULL, "$ctl jobs default buried --json");
    assert_contains(json, "[{\"id\": 4, \"tube\": \"default\", \"state\": \"buried\"");
    assert_contains(json, "\"body\": \"d\"}]\n");
    expect_job(client, 1, "reserves", "0");
    expect_failure("$ctl jobs nope", 1, "no such tube");
}

TEST(a_long_list_says_that_it_is_cut)
{
    put_jobs(aim_at_new_server(""), 2500, 1);
    struct test_run run = test_run(NULL, "$ctl jobs default");
    ck_assert_int_eq(occurrences(run.out, "ready"), 100);
    assert_contains(run.err, "100 of 2500 jobs");
    ck_assert_int_eq(occurrences(output_of(NULL, "$ctl jobs default -n all"), "ready"), 2500);
}

static const char *const viewers[] = {"$ctl jobs default", "$ctl show 1",
                                      "echo peek 1 | $ctl shell"};

TEST_EACH(control_bytes_are_never_shown_raw, ROWS(viewers))
{
    put_job(aim_at_new_server(""), "\033[2J\r\xc2\x9b\a");
    assert_contains(output_of(NULL, viewers[_i]), "\\x1b[2J\\r\\xc2\\x9b\\x07\n");
    assert_contains(output_of(NULL, "$ctl show 1 --json"), "\"body-base64\": \"G1sySg3Cmwc=\"}");
}

TEST(a_stuck_worker_is_found_and_disconnected)
{
    struct test_client *worker = server_with_each_state();
    long id = ask_number(worker, "list-connections", "id");

    assert_contains(output_of(NULL, "$ctl connections"), "default  default   3\n");
    assert_contains(output_of(NULL, "$ctl connections --json"), "\"jobs\": [3]");
    expect_output(test_format("$ctl disconnect %ld", id), "");
    expect_closed(worker);
    expect_failure("$ctl disconnect 999", 1, "999: no such connection");
}

TEST(kick_touches_only_the_named_state)
{
    struct test_client *client = server_with_each_state();

    expect_output("$ctl kick default; $ctl kick default", "kicked 1 job\nkicked 0 jobs\n");
    expect_state(client, 2, "delayed");
    bury_job(client, 1);
    expect_output("$ctl kick default delayed --json", "{\"kicked\": 1}\n");
    expect_state(client, 1, "buried");
    expect_output("$ctl kick --job 1", "kicked 1 job\n");
    expect_failure("$ctl kick --job 1", 1, "1: no such buried or delayed job");
}

TEST(delete_goes_on_past_a_job_that_it_cannot_have)
{
    server_with_each_state();
    struct test_run run = test_run(NULL, "$ctl delete 1 3 4");
    ck_assert_int_eq(run.status, 1);
    ck_assert_str_eq(run.out, "deleted 2 jobs\n");
    assert_contains(run.err, "3: no such job, or a worker holds it");
    expect_failure("$ctl show 4", 1, "no such job: 4");
}

TEST(move_takes_all_some_or_named_jobs)
{
    struct test_client *client = server_with_each_state();

    expect_output("$ctl move default a", "moved 3 jobs\n");
    expect_output("$ctl move a b buried", "moved 1 job\n");
    expect_job(client, 4, "tube", "b");
    expect_output("$ctl move a c -n 1; $ctl move a c", "moved 1 job\nmoved 1 job\n");
    expect_output("$ctl move --job 1 4 d", "moved 2 jobs\n");
    expect_field(client, "stats-tube d", "current-jobs-buried", "1");
    expect_failure("$ctl move nope a", 1, "no such tube: nope");
}

static const char *const bulk_changes[] = {"kick a delayed", "move a b", "move a b --match y"};

TEST_EACH(a_change_that_a_full_disk_cuts_short_fails, ROWS(bulk_changes))
{
    struct faulty disk = start_faulty("-s 16384");
    struct test_client *client = dial(aim_at(disk.server));

    output_of(NULL, "yes | head -n 10000 | $ctl put a --lines --delay 1h");
    set_fault(disk, "full", true);
    fill_with_jobs(client, 1000);
    struct test_run run = test_run(NULL, "$ctl %s", bulk_changes[_i]);
    ck_assert_int_eq(run.status, 1);
    ck_assert_msg(strstr(run.err, "is full") || strstr(run.err, "jobs are left"), "%s", run.err);
    long left = ask_number(client, "stats-tube a", "current-jobs-delayed");
    ck_assert_int_eq(strtol(run.out + strcspn(run.out, " "), NULL, 10), 10000 - left);
}

TEST(flush_spares_reserved_jobs)
{
    struct test_client *client = server_with_each_state();

    expect_output("$ctl flush default buried --yes; $ctl flush default --yes",
                  "deleted 1 job\ndeleted 2 jobs\n");
    expect_state(client, 3, "reserved");
}

static const char *const dry_runs[][2] = {
    {"kick default", "would kick 1 job\n"},
    {"move default a -n 2", "would move 2 jobs\n"},
    {"flush default", "would delete 3 jobs\n"},
    {"delete 1 4", "would delete 2 jobs\n"},
    {"kick --job 2 --json", "{\"would-kick\": 1}\n"},
};

TEST_EACH(a_dry_run_changes_nothing, ROWS(dry_runs))
{
    struct test_client *client = server_with_each_state();

    expect_output(test_format("$ctl %s --dry-run | tail -n 1", dry_runs[_i][0]), dry_runs[_i][1]);
    expect_failure("$ctl delete 1 3 --dry-run", 1, "3: no such job, or a worker holds it");
    for (int state = 0; state < 4; state++) {
        const char *name = (const char *[]){"ready", "delayed", "reserved", "buried"}[state];
        expect_field(client, "stats-tube default", test_format("current-jobs-%s", name), "1");
    }
}

TEST(wait_returns_once_only_buried_jobs_are_left)
{
    struct test_client *client = server_with_each_state();
    struct background wait = start_background("$ctl wait default", test_capture(""));

    for (int id = 1; id <= 3; id++) {
        expect_failure("$ctl wait default --time-limit 1ms", 1,
                       test_format("gave up with %d job", 4 - id));
        ask(client, test_format("delete %d", id), "DELETED");
    }
    ck_assert_int_eq(test_wait(wait.pid), 0);
    assert_contains(log_of(wait), "apart from 1 buried job");
    expect_notice("$ctl wait typo", "", "no such tube: typo");
}

/* The second time, the server has no log, so the job is lost and not done. */
TEST_EACH(wait_outlasts_a_restart, 2)
{
    struct test_server *server =
        aim_at(test_server_start(_i ? "" : test_format("-b %s", test_directory())));
    struct test_client *client = dial(server);

    put_job(client, "a");
    struct background wait = start_background("$ctl wait default", test_capture(""));
    AWAIT(ask_number(client, "stats", "cmd-stats-tube") > 0);
    test_server_stop(server);
    test_server_restart(server);
    ask(dial(server), "delete 1", _i ? "NOT_FOUND" : "DELETED");
    ck_assert_int_eq(test_wait(wait.pid), _i);
    assert_contains(log_of(wait), _i ? "has restarted without its jobs" : "reconnecting");
}

TEST(pauses_and_draining_begin_and_end)
{
    struct test_client *client = server_with_each_state();

    expect_output("$ctl pause default 10m", "");
    expect_field(client, "stats-tube default", "pause", "600");
    expect_output("$ctl resume default; $ctl drain", "");
    ask(client, "reserve-with-timeout 0", "RESERVED 1 1\r\na");
    expect_failure("$ctl put a x", 1, "the server is draining");
    expect_output("$ctl undrain; $ctl put a x", "5\n");
}

TEST(the_shell_counts_bytes)
{
    struct test_client *client = aim_at_new_server("");

    ck_assert_str_eq(output_of("use a\r\nput hi there\nput 5 1m 9 x y\n\nput 0 0 1 99\n12\n"
                               "put 0 0 1 1 idp:k\nz\npeek 2\nquit\nput never\n",
                               "$ctl shell"),
                     "USING a\nINSERTED 1\nINSERTED 2\nINSERTED 3\nINSERTED 4\nFOUND 2 3\nx y\n");
    expect_body(client, 1, "hi there");
    expect_job(client, 2, "delay", "60");
    expect_body(client, 3, "12");
    expect_failure("printf 'put 0 -1 1 8\\ndelete 1\\n' | $ctl shell", 1, "usage: put");
    expect_state(client, 1, "ready");
}

TEST(a_script_never_acts_on_the_wrong_tube)
{
    struct test_client *client = aim_at_new_server("");

    output_of("\357\273\277use a\r\nput x\r\n", "$ctl shell");
    expect_job(client, 1, "tube", "a");
    expect_failure("printf 'use my tube\\nput y\\n' | $ctl shell", 1, "the wrong tube");
    expect_field(client, "stats", "total-jobs", "1");
}

TEST(a_script_stops_when_its_input_or_output_fails)
{
    struct test_client *client = server_with_each_state();

    expect_failure("printf 'peek 1\\ndelete 1\\n' | $ctl shell >/dev/full", 1, "no space left");
    expect_state(client, 1, "ready");
    expect_failure("$ctl shell </", 1, "cannot read the input: is a directory");
}
