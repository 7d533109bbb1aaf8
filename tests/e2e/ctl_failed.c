/* beanstalkctl with jobs that have failed: why, finding them, and sending them back. */
#include "ctl/run.h"

/* Jobs 1 and 2 came to `failed` from `a`, and 3 from `b`. Job 4 was put there, and 5 is buried. */
static struct test_client *server_with_dead_letters(void)
{
    struct test_client *client = aim_at_new_server("");

    output_of(NULL, "for t in a b; do $ctl policy $t max-attempts=1 dead-letter=failed; done;"
                    "$ctl put a acme; $ctl put a zeta; $ctl put b 'for acme';"
                    "$ctl put failed later -d 1h; $ctl put failed buried");
    bury_job(client, 5);
    expect_failure("$ctl work a b --until-empty -- sh -c 'echo no $(cat) >&2; exit 3'", 1,
                   "no acme\n");
    return client;
}

TEST(show_and_jobs_say_why_a_job_failed)
{
    server_with_dead_letters();
    expect_output("$ctl show 1 | tr -s ' ' | grep -A9 '^note'",
                  "note:\nstatus 3: no acme\n\nbody:\nacme\n");
    expect_output("$ctl show 3 | tr -s ' ' | grep '^origin\\|^cause' | sort",
                  "cause released\norigin b\n");
    const char *table = output_of(NULL, "$ctl jobs failed ready");
    assert_contains(table, "CAUSE     ORIGIN  NOTE                   BODY\n");
    assert_contains(table, "released  b       status 3: no for acme  for acme\n");
    assert_contains(output_of(NULL, "$ctl jobs failed --json"), "\"note\": \"status 3: no zeta\"");
}

TEST(a_note_is_the_end_of_the_errors_and_is_shown_safely)
{
    put_job(aim_at_new_server(""), "a");
    struct test_run run = test_run(
        NULL, "$ctl work default --until-empty -- "
              "sh -c 'seq 100000 >&2; printf \"\\033[2J\\377\\\\\\\\x41\" >&2; kill -9 $$'");

    ck_assert_int_eq(occurrences(run.err, "\n"), 100001);
    const char *shown = output_of(NULL, "$ctl show 1");
    assert_contains(shown, "note:\nsignal 9: 99");
    assert_contains(shown, "\n100000\n\\x1b[2J\\xff\\x41\n");
    assert_contains(output_of(NULL, "$ctl show 1 --json"), "\"note-base64\": \"c2lnbmFs");
}

TEST(a_process_that_a_command_leaves_behind_keeps_its_standard_error)
{
    put_job(aim_at_new_server(""), "a");
    struct background work =
        start_background("$ctl work default -- sh -c '($ctl wait default; echo still here >&2) &'",
                         test_capture(""));

    await_log(work, "still here");
    kill(work.pid, SIGTERM);
    ck_assert_int_eq(test_wait(work.pid), 0);
}

TEST(a_time_limit_is_in_the_note)
{
    put_job(aim_at_new_server(""), "a");
    expect_failure("$ctl work default --until-empty --time-limit 10ms -- sleep 60", 1,
                   "time limit");
    assert_contains(output_of(NULL, "$ctl show 1"), "signal 15 at the time limit\n");
}

TEST(retry_sends_failed_jobs_home_and_leaves_the_others)
{
    struct test_client *client = server_with_dead_letters();

    expect_output("$ctl retry failed --dry-run | sed 's/.* //'",
                  "BODY\nacme\nzeta\nacme\nburied\njobs\n");
    expect_output("$ctl retry failed --match acme", "retried 2 jobs\n");
    expect_job(client, 1, "tube", "a");
    expect_job(client, 1, "reserves", "0");
    expect_job(client, 2, "tube", "failed");
    expect_job(client, 3, "tube", "b");
    expect_output("$ctl retry failed; $ctl retry failed", "retried 2 jobs\nretried 0 jobs\n");
    expect_state(client, 4, "delayed");
    expect_state(client, 5, "ready");
    expect_output("$ctl retry failed delayed --json", "{\"retried\": 1}\n");
}

TEST(retry_takes_ids)
{
    struct test_client *client = server_with_dead_letters();

    expect_failure("$ctl retry --job 1 99 3", 1, "99: no such job");
    expect_job(client, 3, "tube", "b");
    expect_failure("$ctl retry 2", 1, "--job");
}

TEST(match_selects_for_every_command)
{
    struct test_client *client = aim_at_new_server("");

    expect_output("seq 30000 | $ctl put a --lines; $ctl jobs a -m 2999 | sed 's/.* //' | head -n 4",
                  "put 30000 jobs\nBODY\n2999\n12999\n22999\n");
    expect_notice("$ctl jobs a --match 7 | wc -l", "101\n", "100 of 10317 jobs");
    expect_output("$ctl move a b --match 7 --dry-run | tail -n 2; $ctl move a b --match 7",
                  "and 10217 more\nwould move 10317 jobs\nmoved 10317 jobs\n");
    expect_failure("$ctl delete b --match 777", 2, "needs --yes");
    expect_output("$ctl delete b --match 7777 -y; $ctl flush b --match 'x y' -y",
                  "deleted 3 jobs\ndeleted 0 jobs\n");
    bury_job(client, 11);
    bury_job(client, 12);
    expect_output("$ctl kick a --match 12", "kicked 1 job\n");
    expect_state(client, 11, "buried");
}

#define HISTORY                                                                                    \
    "$ctl dump | sed 's/\"id\":[0-9]*//; s/,\"failed-ago\":[0-9.]*//; s/\"delay\":[0-9.]*//'"

TEST(a_jobs_whole_history_survives_a_dump)
{
    struct test_server *server = aim_at(test_server_start(""));
    struct test_client *client = dial(server), *crasher = dial(server);

    expect_output("$ctl policy a max-attempts=1 dead-letter=default; $ctl put a x", "1\n");
    reserve_job(client, 1);
    ask(client, "release 1 0 0", "RELEASED");
    bury_job(client, 1);
    ask(client, "kick-job 1", "KICKED");
    reserve_job(crasher, 1);
    hang_up(crasher);
    await_field(client, "stats-job 1", "state", "ready");
    bury_job(client, 1);
    ask(client, "annotate-job 1 7\r\n\"\\\n\033\xff- ", "ANNOTATED");
    const char *before = output_of(NULL, HISTORY), *dump = output_of(NULL, "$ctl dump");
    assert_contains(before,
                    "\"reserves\":4,\"releases\":1,\"buries\":2,\"kicks\":1,\"attempts\":2,"
                    "\"crashes\":1,\"origin\":\"a\",\"cause\":\"buried\",\"failed-by\":\"127.");
    assert_contains(before, "\"note-base64\":\"IlwKG/8tIA==\"");

    client = aim_at_new_server("");
    output_of(dump, "$ctl restore");
    expect_output(HISTORY, before);
    output_of("{\"tube\":\"a\",\"cause\":\"timeout\",\"failed-ago\":3600,\"body\":\"\"}",
              "$ctl restore");
    ck_assert_int_ge(ask_number(client, "describe-job 2", "failed-ago"), 3600);
}

TEST(a_reservation_that_a_dump_cut_short_is_not_a_try)
{
    put_one_in_each_state(aim_at_new_server(""));
    const char *dump = output_of(NULL, "$ctl dump");
    struct test_client *client = aim_at_new_server("");

    output_of(dump, "$ctl restore");
    expect_job(client, 3, "reserves", "0");
    expect_job(client, 4, "reserves", "1");
}

TEST(keys_survive_a_dump_also_those_of_deleted_jobs)
{
    aim_at_new_server("");
    output_of(NULL, "$ctl put a x -k live:1h; $ctl put a y -k done:1h; $ctl put b z -k other:1h; "
                    "$ctl delete 2 3");
    const char *dump = output_of(NULL, "$ctl dump a");

    aim_at_new_server("");
    ck_assert_str_eq(output_of(dump, "$ctl restore"), "restored 1 job\n");
    expect_notice("$ctl put a x -k live", "1\n", "which is ready");
    expect_notice("$ctl put a y -k done >/dev/null", "", "deleted");
    struct test_run again = test_run(dump, "$ctl restore");
    assert_contains(again.err, "line 2: not added");
    ck_assert_int_eq(again.status, 1);
    expect_notice("$ctl delete 1; $ctl put a x -k live", "deleted 1 job\n1\n", "deleted");
    expect_output("$ctl put b z -k other >/dev/null; $ctl jobs b | grep -c z", "1\n");
}

/* A dead letter and a moved job join the tube's own job, and all three have one key. */
TEST(jobs_that_share_a_key_in_one_tube_are_all_restored)
{
    struct test_client *client = aim_at_new_server("");

    output_of(NULL, "$ctl policy c max-attempts=1 dead-letter=a;"
                    "for tube in c a b; do $ctl put $tube $tube -k same; done; $ctl move b a");
    reserve_job(client, 1);
    ask(client, "release 1 0 0", "RELEASED");
    const char *dump = output_of(NULL, "$ctl dump a");

    aim_at_new_server("");
    ck_assert_str_eq(output_of(dump, "$ctl restore; $ctl jobs a | sed 's/.* //'"),
                     "restored 3 jobs\nBODY\nc\na\nb\n");
}

TEST(the_shell_sends_the_text_of_a_command_and_reads_a_batch)
{
    aim_at_new_server("");
    ck_assert_str_eq(
        output_of("put a\nput 0 0 9 1 con:k grp:g\nb\nannotate-job 1 it broke\n"
                  "set-policies merge 17\na rate=1\nb rate=2\nreserve-batch 5\ndelete-batch 2\n",
                  "$ctl shell"),
        "INSERTED 1\nINSERTED 2\nANNOTATED\nPOLICY_SET\n"
        "RESERVED_BATCH 2\nRESERVED 2 1\nb\nRESERVED 1 1\na\nDELETED_BATCH 1 0\n");
    assert_contains(output_of(NULL, "$ctl show 1"), "note:\nit broke\n");
    expect_output("$ctl policy | LC_ALL=C sort", "a rate=1\nb rate=2\n");
    expect_failure("printf 'set-policies replace 99\\na rate=1\\n' | $ctl shell", 1,
                   "nothing was sent");
}

TEST(the_shell_knows_every_command_of_the_server)
{
    aim_at_new_server("");
    const char *missing = output_of(
        NULL,
        "echo help | $ctl shell | sed -n 's/^ *\\([a-z][a-z-]*\\).*/\\1/p' | while read -r verb; do"
        "  grep -q \"{.$verb.,\" src/ctl/commands/verbs.c && echo known || echo $verb; done | "
        "uniq");
    ck_assert_str_eq(missing, "known\n");
}
