/* beanstalkctl dump and restore. */
#include "ctl/run.h"

#include <fcntl.h>
#include <poll.h>

#define RECORD(id, tube, state, rest)                                                              \
    "{\"id\":" id ",\"tube\":\"" tube "\",\"state\":\"" state "\"," rest "}\n"
#define PLAIN "\"pri\":0,\"delay\":0,\"ttr\":60,"

/* Returns a client of the new server. */
static struct test_client *restore_elsewhere(const char *dump, const char *report)
{
    struct test_client *client = aim_at_new_server("");

    ck_assert_str_eq(output_of(dump, "$ctl restore"), report);
    return client;
}

TEST(every_state_is_copied_and_the_source_is_unchanged)
{
    struct test_client *source = aim_at_new_server("");

    put_one_in_each_state(source);
    expect_output("printf '\\0\\377\\n' | $ctl put 007 --pri 4294967295 --ttr 5", "5\n");
    const char *dump = output_of(NULL, "$ctl dump");
    assert_contains(dump, RECORD("1", "default", "ready", PLAIN "\"body\":\"a\""));
    assert_contains(dump,
                    RECORD("3", "default", "reserved", PLAIN "\"reserves\":1,\"body\":\"c\""));
    expect_job(source, 1, "reserves", "0");
    expect_state(source, 3, "reserved");

    struct test_client *copy = restore_elsewhere(dump, "restored 5 jobs\n");
    expect_state(copy, 2, "delayed");
    ck_assert_int_gt(ask_number(copy, "stats-job 2", "time-left"), 600 - 3 * PATIENCE_SECONDS);
    expect_state(copy, 3, "ready");
    expect_output("$ctl dump 007 | grep body",
                  RECORD("4", "007", "ready",
                         "\"pri\":4294967295,\"delay\":0,\"ttr\":5,\"body-base64\":\"AP8K\""));
    ask(copy, "peek-buried", "FOUND 5 1\r\nd");
}

TEST(ready_and_buried_jobs_keep_their_order)
{
    struct test_client *source = aim_at_new_server("");

    expect_output("seq 2400 | $ctl put default --lines", "put 2400 jobs\n");
    for (int id = 2400; id > 3; id -= 2)
        bury_job(source, id);
    /* A released job is served by its id, though it entered the state last. */
    reserve_job(source, 1);
    ask(source, "release 1 1024 0", "RELEASED");
    const char *list = "$ctl jobs default buried -n all | sed 's/.* //'";
    const char *buried = output_of(NULL, list);

    struct test_client *copy =
        restore_elsewhere(output_of(NULL, "$ctl dump"), "restored 2400 jobs\n");
    ck_assert(strcmp(output_of(NULL, list), buried) == 0);
    ask(copy, "peek-buried", "FOUND 1202 4\r\n2400");
    ask(copy, "reserve", "RESERVED 1 1\r\n1");
}

TEST(policies_and_pauses_are_copied_and_drop_nothing)
{
    put_jobs(aim_at_new_server(""), 3, 1);
    expect_output("$ctl policy default max-jobs=1 unique=on backoff=0.25 dead-letter=007;"
                  "$ctl policy empty rate=5; $ctl pause default 1h; $ctl pause empty 1h",
                  "");
    struct test_client *copy = restore_elsewhere(output_of(NULL, "$ctl dump"), "restored 3 jobs\n");
    expect_field(copy, "stats-tube default", "current-jobs-ready", "3");
    expect_field(copy, "stats-policy default", "backoff", "0.25");
    expect_field(copy, "stats-policy default", "dead-letter", "\"007\"");
    expect_field(copy, "stats-policy default", "unique", "on");
    expect_field(copy, "stats-policy empty", "rate", "5");
    ck_assert_int_gt(ask_number(copy, "stats-tube empty", "pause"), 3500);
    ask(copy, "reserve-with-timeout 0", "TIMED_OUT");
}

TEST(a_waiting_worker_gets_no_buried_or_paused_job)
{
    struct test_server *server = aim_at(test_server_start(""));
    struct test_client *worker = dial(server), *observer = dial(server);

    ask(worker, "watch paused", "WATCHING 2");
    start_waiting(worker, observer, 1);
    output_of("{\"tube\":\"paused\",\"pause\":600}\n{\"tube\":\"paused\",\"body\":\"p\"}\n"
              "{\"tube\":\"default\",\"state\":\"buried\",\"pri\":3,\"body\":\"b\"}\n",
              "$ctl restore");
    expect_state(observer, 1, "ready");
    expect_state(observer, 2, "buried");
    expect_job(observer, 2, "pri", "3");
}

/* A dump that has begun, and is stuck behind an unread pipe. */
static FILE *start_stalled_dump(pid_t *pid)
{
    int ends[2];

    ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);
    *pid = test_spawn("exec $ctl dump", test_capture(""), ends[1], STDERR_FILENO);
    close(ends[1]);
    AWAIT(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0) == 1);
    return fdopen(ends[0], "r");
}

static long next_id(FILE *dump)
{
    char line[512];

    while (fgets(line, sizeof line, dump)) {
        if (test_starts_with(line, "{\"id\":"))
            return strtol(line + strlen("{\"id\":"), NULL, 10);
    }
    return 0;
}

TEST(a_job_that_changes_meanwhile_is_written_once)
{
    enum { JOBS = 6000 };
    struct test_client *client = aim_at_new_server("");
    int seen[JOBS + 1] = {0};
    pid_t pid;

    put_jobs(client, JOBS, 200);
    bury_job(client, 1);
    bury_job(client, 2);
    bury_job(client, JOBS);
    FILE *dump = start_stalled_dump(&pid);
    ask(client, "kick-job 1", "KICKED");
    ask(client, "move-job 2 elsewhere", "MOVED 1");
    ask(client, "kick-job 6000", "KICKED");
    bury_job(client, 3);
    bury_job(client, JOBS - 1);
    reserve_job(client, JOBS - 2);
    for (long id; (id = next_id(dump)) > 0;)
        seen[id]++;
    fclose(dump);
    ck_assert_int_eq(test_wait(pid), 0);
    for (int id = 1; id <= JOBS; id++) {
        if (seen[id] != 1)
            ck_abort_msg("job %d was written %d times", id, seen[id]);
    }
}

TEST(a_dump_does_not_chase_producers)
{
    struct test_client *client = aim_at_new_server("");
    pid_t pid;

    put_jobs(client, 5000, 200);
    FILE *dump = start_stalled_dump(&pid);
    long last = next_id(dump); /* the header can come before the scan has begun */
    put_jobs(client, 200, 200);
    for (long id; (id = next_id(dump)) > 0;)
        last = id;
    fclose(dump);
    ck_assert_int_eq(test_wait(pid), 0);
    ck_assert_int_eq(last, 5000);
}

TEST(a_dump_into_its_own_server_copies_each_job_once)
{
    aim_at_new_server("");
    expect_output("seq 20000 | $ctl put a --lines; $ctl dump | $ctl restore",
                  "put 20000 jobs\nrestored 20000 jobs\n");
}

/* Each of these jobs in turn is the last, with gaps before it. */
TEST(the_last_job_is_found_wherever_it_is)
{
    struct test_client *client = aim_at_new_server("");

    put_jobs(client, 1025, 1);
    output_of(NULL, "seq 1025 | grep -vx '2\\|3\\|64\\|700\\|1024\\|1025' | xargs $ctl delete");
    expect_output("for id in 1025 1024 700 64 3 2; do $ctl dump | grep -c body; $ctl delete $id "
                  ">/dev/null; done",
                  "6\n5\n4\n3\n2\n1\n");
}

TEST(an_interrupted_restore_buries_what_it_began_and_gives_an_account)
{
    struct test_client *client = aim_at_new_server("");
    int ends[2];

    ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);
    pid_t source = test_spawn("exec yes '{\"tube\":\"a\",\"state\":\"buried\",\"body\":\"\"}'",
                              test_capture(""), ends[1], test_capture(""));
    struct background restore = start_background("$ctl restore", ends[0]);
    close(ends[0]);
    AWAIT(ask_number(client, "stats", "total-jobs") > 0);
    kill(restore.pid, SIGINT);
    ck_assert_int_eq(test_wait(restore.pid), 128 + SIGINT);
    test_wait(source);
    long count = ask_number(client, "stats", "total-jobs");
    assert_contains(log_of(restore), test_format("after line %ld\nrestored %ld job", count, count));
    ck_assert_int_eq(ask_number(client, "stats", "current-jobs-buried"), count);
}

/* Burying makes the server send each body back, so both directions fill up. */
TEST(big_buried_jobs_do_not_deadlock)
{
    struct test_client *client = aim_at_new_server("-z 2000000");
    const char *record = test_format("{\"tube\":\"a\",\"state\":\"buried\",\"body\":\"%s\"}\n",
                                     repeated('x', 2000000));

    ck_assert_str_eq(output_of(record, "sed 'p;p;p;p;p;p;p;p;p;p;p' | $ctl restore"),
                     "restored 12 jobs\n");
    expect_field(client, "stats-tube a", "current-jobs-buried", "12");
}

TEST(restore_takes_a_file_as_editors_save_it)
{
    struct test_client *client =
        restore_elsewhere("\xef\xbb\xbf{\"tube\":\"a\",\"body\":\"\\u00e9\"}\r\n\r\n \t\n { "
                          "\"body\": \"b\", \"tube\": \"a\" }",
                          "restored 2 jobs\n");

    expect_body(client, 1, "é");
    expect_job(client, 2, "pri", "1024");
}

TEST(restore_names_each_bad_line_and_counts_the_rest)
{
    aim_at_new_server("-z 3");
    struct test_run run = test_run("{\"tube\":\"a\",\"body\":\"a\"}\n\nnonsense\n"
                                   "{\"tube\":\"a\",\"body\":\"long\"}\n"
                                   "{\"tube\":\"a\",\"policy\":{\"dead-letter\":\"a\"}}\n"
                                   "{\"tube\":\"a\",\"body\":\"b\"}\n{\"tube\":\"a\",\"bo",
                                   "$ctl restore");

    ck_assert_int_eq(run.status, 1);
    ck_assert_str_eq(run.out, "restored 2 jobs\n");
    assert_contains(run.err, "line 3: it is not one JSON object");
    assert_contains(run.err, "line 4: the job is bigger");
    assert_contains(run.err, "line 5: cannot set the policy");
    assert_contains(run.err, "line 7: it is not one JSON object");
    expect_failure("yes | $ctl restore", 1, "stopped reading after line 10\n");
}

TEST(a_dump_that_cannot_be_written_fails)
{
    put_job(aim_at_new_server(""), "a");
    expect_failure("$ctl dump >/dev/full", 1, "no space left");
    expect_failure("$ctl dump typo", 0, "no such tube: typo");
}

/* A dump with a policy, a pause and a job in each state. */
static const char *sample_dump(void)
{
    put_one_in_each_state(aim_at_new_server(""));
    return output_of(NULL, "$ctl policy default backoff=5; $ctl pause default 1h; $ctl dump");
}

TEST(a_dump_that_is_cut_at_any_line_is_incomplete)
{
    const char *dump = sample_dump();

    aim_at_new_server("");
    for (int lines = 0; lines < occurrences(dump, "\n"); lines++) {
        struct test_run run = test_run(dump, "head -n %d | $ctl restore", lines);
        assert_contains(run.err, "is incomplete");
        ck_assert_int_eq(run.status, 1);
    }
    struct test_run joined = test_run(test_format("%s%s", dump, dump), "sed 8d | $ctl restore");
    assert_contains(joined.err, "line 1: the dump that begins here is incomplete");
    ck_assert_str_eq(output_of(test_format("%s%s", dump, dump), "$ctl restore"),
                     "restored 8 jobs\n");
}

TEST(the_output_of_a_failed_dump_is_incomplete)
{
    aim_at_new_server("");
    expect_failure(test_format("$ctl -s :%d dump | $ctl restore", test_port()), 1,
                   "the dump that begins here is incomplete");
}

static const char *const filters[][2] = {
    {"jq -c .", "restored 4 jobs\n"},
    {"jq -c '.tube = \"a\"'", "restored 4 jobs\n"},
    {"jq -c '.tube |= sub(\"de\"; \"\")'", "restored 4 jobs\n"},
    {"jq -c 'select(.state != \"buried\")'", "restored 3 jobs\n"},
    {"jq -c 'select(.state == \"buried\")'", "restored 1 job\n"},
    {"jq -c 'select(.policy or .pause | not) | .pri = 5'", "restored 4 jobs\n"},
    {"jq -c 'select(.policy or .pause | not) | {tube, body}'", "restored 4 jobs\n"},
    {"grep ready", "restored 1 job\n"},
};

TEST_EACH(a_filtered_dump_restores, ROWS(filters))
{
    test_needs_command("jq --version", "jq");
    const char *dump = sample_dump();

    aim_at_new_server("");
    ck_assert_str_eq(output_of(dump, test_format("%s | $ctl restore", filters[_i][0])),
                     filters[_i][1]);
}

TEST(a_dump_of_2_0_0_restores)
{
    struct test_client *client = aim_at_new_server("");

    expect_output("$ctl restore <tests/ctl/dump-2.0.0.jsonl", "restored 6 jobs\n");
    expect_output("$ctl show 1 --body; $ctl show 4 --body | od -An -tx1",
                  "caf\303\251 \"1\" 00 ff\n");
    expect_job(client, 1, "pri", "7");
    expect_state(client, 2, "delayed");
    expect_state(client, 3, "ready");
    expect_job(client, 4, "tube", "\"007\"");
    expect_output("$ctl jobs mail buried | sed 's/.* //'; $ctl policy",
                  "BODY\nsecond\nfirst\nmail max-attempts=5 dead-letter=mail.failed backoff=250ms "
                  "max-jobs=2 rate=20 ttl=2h unique=on\n");
    ck_assert_int_gt(ask_number(client, "stats-tube 007", "pause"), 3500);
}

#define JOB "{\"tube\":\"a\",\"body\":\"x\"}"

static const char *const not_json_lines[] = {
    "[\n" JOB ",\n" JOB "\n]\n",
    "[" JOB ",\n" JOB "\n]\n",
    "{\"jobs\": [\n" JOB ",\n" JOB "\n]}\n",
    "{\n\"jobs\":\n" JOB "\n}\n",
};

TEST_EACH(json_on_several_lines_restores_nothing, ROWS(not_json_lines))
{
    aim_at_new_server("");
    struct test_run run = test_run(not_json_lines[_i], "$ctl restore");

    assert_contains(run.err, "jq -c");
    ck_assert_str_eq(run.out, "restored 0 jobs\n");
    ck_assert_int_eq(run.status, 1);
}

/* The manual's recipe. Job 4 arrives after the dump, and the new server refuses job 2. */
TEST(moving_a_tube_deletes_only_what_was_carried_over)
{
    struct test_server *old = test_server_start("");

    aim_at_new_server("-z 3");
    setenv("old", test_format("127.0.0.1:%d", old->port), true);
    output_of("one\nlarge\ntwo\n", "$ctl -s $old put mail --lines");
    const char *dump = output_of(NULL, "$ctl -s $old dump mail");
    expect_output("$ctl -s $old put mail late", "4\n");
    struct test_run run = test_run(dump, "$ctl restore --print-ids | xargs -r $ctl -s $old delete");
    assert_contains(run.err, "restored 2 jobs");
    ck_assert_str_eq(run.out, "deleted 2 jobs\n");
    expect_output("$ctl -s $old jobs mail | sed 's/.* //'", "BODY\nlarge\nlate\n");
    expect_output("$ctl jobs mail | sed 's/.* //'", "BODY\none\ntwo\n");
}
