/* beanstalkctl work. */
#include "ctl/run.h"
#include "faulty_disk.h"

/* Each job prints "run BODY", and goes on until open_gate, or until the test is over. */
static struct background start_gated_work(const char *options)
{
    setenv("gate", test_format("%s/gate", test_directory()), true);
    return start_background(
        test_format("$ctl work default %s -- sh -c 'echo run $(cat); "
                    "while [ ! -e $gate ] && kill -0 $PPID; do sleep 0.01; done'",
                    options),
        test_capture(""));
}

static void open_gate(void)
{
    output_of(NULL, ": >$gate");
}

static void stop_work(struct background work)
{
    kill(work.pid, SIGTERM);
    ck_assert_int_eq(test_wait(work.pid), 0);
}

TEST(each_job_is_run_and_deleted)
{
    struct test_client *client = aim_at_new_server("");

    put_job(client, "not this tube");
    expect_output("$ctl put a '$(one)'; $ctl put a two", "2\n3\n");
    expect_output("$ctl work a --until-empty -- sh -c 'cat; echo \" $BEANSTALKD_TUBE "
                  "$BEANSTALKD_JOB_ID $0\"' '$HOME;*'",
                  "$(one) a 2 $HOME;*\ntwo a 3 $HOME;*\n");
    expect_field(client, "stats", "current-jobs-ready", "1");
}

static const struct {
    const char *script, *message;
} failures[] = {{"exit 3", "job 1 failed with status 3"}, {"kill -9 $$", "failed with signal 9"}};

TEST_EACH(a_failed_job_is_released_with_a_delay, ROWS(failures))
{
    struct test_client *client = aim_at_new_server("");

    expect_output("$ctl put a x --pri 7", "1\n");
    expect_failure(test_format("$ctl work a --until-empty --retry-delay 5m -- sh -c '%s'",
                               failures[_i].script),
                   1, failures[_i].message);
    expect_state(client, 1, "delayed");
    expect_job(client, 1, "delay", "300");
    expect_job(client, 1, "pri", "7");
}

TEST(a_command_that_cannot_run_uses_no_attempt)
{
    struct test_client *client = aim_at_new_server("");

    put_jobs(client, 2, 1);
    expect_failure("$ctl work default -- ./no-such-program", 127, "cannot run ./no-such-program");
    expect_failure("$ctl work default -- no-such-program", 127, "cannot run no-such-program");
    expect_failure("$ctl work default -- ./Makefile", 126, "permission denied");
    expect_job(client, 1, "reserves", "0");
}

TEST(a_child_need_not_read_its_input)
{
    struct test_client *client = aim_at_new_server("-z 1000000");

    put_jobs(client, 2, 1000000);
    expect_output("$ctl work default --until-empty -- sh -c '[ $BEANSTALKD_JOB_ID = 1 ] || wc -c'",
                  "1000000\n");
    expect_field(client, "stats", "cmd-delete", "2");
}

TEST(children_inherit_no_descriptor_or_blocked_signal)
{
    struct test_client *client = aim_at_new_server("");

    put_jobs(client, 40, 1);
    /* The fourth is the directory that ls is reading. */
    expect_output("$ctl work default -j 8 --until-empty -- ls /proc/self/fd | sort -u",
                  "0\n1\n2\n3\n");
    put_job(client, "a");
    expect_output("$ctl work default --until-empty -- grep SigBlk /proc/self/status",
                  "SigBlk:\t0000000000000000\n");
}

TEST(a_long_job_is_touched)
{
    struct test_client *client = aim_at_new_server("");

    ask(client, "put 0 0 1 1\r\na", "INSERTED 1");
    struct background work = start_gated_work("");
    AWAIT(ask_number(client, "stats", "cmd-touch") >= 3);
    expect_state(client, 1, "reserved");
    open_gate();
    stop_work(work);
    ask(client, "peek 1", "NOT_FOUND");
}

TEST(sigterm_finishes_the_running_jobs_and_takes_no_more)
{
    struct test_client *client = aim_at_new_server("");

    put_jobs(client, 5, 1);
    struct background work = start_gated_work("-j 3");
    await_field(client, "stats", "current-jobs-reserved", "3");
    kill(work.pid, SIGINT);
    await_log(work, "finishing the current jobs");
    open_gate();
    ck_assert_int_eq(test_wait(work.pid), 0);
    expect_field(client, "stats", "cmd-delete", "3");
    expect_job(client, 4, "reserves", "0");
}

TEST(a_second_signal_ends_the_jobs)
{
    struct test_client *client = aim_at_new_server("");

    put_job(client, "a");
    struct background work = start_gated_work("");
    await_log(work, "run a");
    kill(work.pid, SIGINT);
    await_log(work, "finishing the current jobs");
    stop_work(work);
    expect_state(client, 1, "delayed");
}

TEST(a_second_signal_ends_even_a_job_that_is_stopped)
{
    put_job(aim_at_new_server(""), "a");
    struct background work = start_background(
        "$ctl work default -- sh -c '(until grep -q \") T \" /proc/$$/stat; do sleep 0.01; done;"
        "echo stopped) & kill -STOP $$'",
        test_capture(""));
    await_log(work, "stopped");
    kill(work.pid, SIGINT);
    await_log(work, "finishing the current jobs");
    kill(work.pid, SIGINT);
    await_log(work, "job 1 failed with signal 15");
    ck_assert_int_eq(test_wait(work.pid), 0);
}

TEST(a_hangup_leaves_no_job_running_unheld)
{
    struct test_client *client = aim_at_new_server("");

    put_job(client, "a");
    struct background work = start_gated_work("");
    await_log(work, "run a");
    kill(work.pid, SIGHUP);
    open_gate();
    ck_assert_int_eq(test_wait(work.pid), 0);
    ask(client, "peek 1", "NOT_FOUND");
}

TEST(a_second_signal_gives_up_on_a_hung_server)
{
    struct test_server *server = aim_at(test_server_start(""));
    struct test_client *client = dial(server);

    put_job(client, "a");
    struct background work = start_gated_work("--timeout 0");
    await_log(work, "run a");
    test_server_freeze(server);
    kill(work.pid, SIGINT);
    await_log(work, "finishing the current jobs");
    kill(work.pid, SIGTERM);
    await_log(work, "ended with no server to tell");
    test_server_thaw(server);
    ck_assert_int_eq(test_wait(work.pid), 1);
}

TEST(until_empty_outlasts_a_pause)
{
    struct test_client *client = aim_at_new_server("");

    put_job(client, "a");
    ask(client, "pause-tube default 0.3", "PAUSED");
    expect_output("$ctl work default --until-empty -- cat", "a");
}

/* The second time, the job ends while the server is away. */
TEST_EACH(a_running_job_is_taken_back_after_a_restart, 2)
{
    struct test_server *server = aim_at(test_server_start(test_format("-b %s", test_directory())));
    struct test_client *first = dial(server);

    put_job(first, "a");
    struct background work = start_gated_work("-j 2");
    await_log(work, "run a");
    AWAIT(ask_number(first, "stats", "current-workers") == 2);
    test_server_kill(server);
    await_log(work, "reconnecting");
    if (_i == 1)
        open_gate();
    test_server_restart(server);
    struct test_client *client = dial(server);
    if (_i == 0)
        await_field(client, "stats-job 1", "state", "reserved");
    open_gate();
    await_field(client, "stats", "cmd-delete", "1");
    put_job(client, "b");
    await_log(work, "run b");
    stop_work(work);
    ck_assert_int_eq(occurrences(log_of(work), "run a"), 1);
    expect_field(client, "stats", "cmd-delete", "2");
}

TEST(a_new_job_with_the_same_id_is_not_deleted_unrun)
{
    struct test_server *server = aim_at(test_server_start(""));

    put_job(dial(server), "a");
    struct background work = start_gated_work("");
    await_log(work, "run a");
    kill(work.pid, SIGSTOP);
    test_server_kill(server);
    test_server_restart(server);
    struct test_client *client = dial(server);
    ck_assert_int_eq(put_job(client, "a"), 1);
    open_gate();
    kill(work.pid, SIGCONT);
    await_field(client, "stats", "cmd-delete", "1");
    stop_work(work);
    ck_assert_int_eq(occurrences(log_of(work), "run a"), 2);
}

TEST(a_job_that_another_worker_now_holds_is_left_to_it)
{
    struct test_server *server = aim_at(test_server_start(test_format("-b %s", test_directory())));

    put_job(dial(server), "a");
    struct background work = start_gated_work("");
    await_log(work, "run a");
    kill(work.pid, SIGSTOP);
    test_server_kill(server);
    test_server_restart(server);
    struct test_client *rival = dial(server);
    ask(rival, "reserve", "RESERVED 1 1\r\na");
    kill(work.pid, SIGCONT);
    await_log(work, "job 1 is gone, or no longer this worker's");
    open_gate();
    stop_work(work);
    expect_field(rival, "stats", "cmd-delete", "0");
}

static const char *const limits[] = {"rate 10", "max-reserved 8"};

TEST_EACH(a_restart_under_a_limit_starts_no_running_job_again, ROWS(limits))
{
    struct test_server *server = aim_at(test_server_start(test_format("-b %s", test_directory())));
    struct test_client *client = dial(server);

    ask(client, test_format("set-policy default %s", limits[_i]), "POLICY_SET");
    output_of(NULL, "seq 5 | $ctl put default --lines");
    struct background work = start_gated_work("-j 8");
    AWAIT(occurrences(log_of(work), "run ") == 5);
    await_field(client, "stats", "current-workers", "8");
    test_server_kill(server);
    test_server_restart(server);
    client = dial(server);
    /* The idle workers reserve again only once all five jobs are held. */
    await_field(client, "stats", "current-waiting", "3");
    expect_field(client, "stats", "current-jobs-reserved", "5");
    open_gate();
    await_field(client, "stats", "cmd-delete", "5");
    stop_work(work);
    ck_assert_int_eq(occurrences(log_of(work), "run "), 5);
}

/* Neither ends at SIGTERM. The second leaves that to a process that outlives its shell. */
static const char *const stubborn[] = {
    "trap \"\" TERM; echo pid $$; exec sleep 60",
    "sh -c \"trap \\\"\\\" TERM; echo pid \\$\\$; exec sleep 60\" & wait",
};

static struct background start_stubborn_work(const char *script, pid_t *command)
{
    struct background work = start_background(
        test_format("$ctl work default --kill-after 50ms -- sh -c '%s'", script), test_capture(""));

    await_log(work, "\n");
    *command = (pid_t)strtol(log_of(work) + strlen("pid "), NULL, 10);
    return work;
}

static bool is_running(pid_t pid)
{
    return test_run(NULL, "grep -q ') [^Z] ' /proc/%d/stat", pid).status == 0;
}

TEST_EACH(disconnect_frees_the_job_and_kills_its_command, ROWS(stubborn))
{
    struct test_client *client = aim_at_new_server("");
    pid_t command;

    put_job(client, "a");
    struct background work = start_stubborn_work(stubborn[_i], &command);
    ck_assert(is_running(command));
    ask(client, "pause-tube default 600", "PAUSED");
    output_of(NULL, test_format("$ctl disconnect %ld",
                                ask_number(client, "list-jobs default reserved 1", "connection")));
    AWAIT(!is_running(command));
    expect_state(client, 1, "ready");
    stop_work(work);
    expect_job(client, 1, "reserves", "1");
}

TEST(a_disconnected_job_runs_again_also_under_max_reserved)
{
    struct test_client *client = aim_at_new_server(test_format("-b %s", test_directory()));

    ask(client, "set-policy default max-reserved 1", "POLICY_SET");
    put_job(client, "a");
    struct background work = start_gated_work("");
    await_log(work, "run a");
    ask(client,
        test_format("close-connection %ld", ask_number(client, "describe-job 1", "connection")),
        "CLOSED");
    AWAIT(occurrences(log_of(work), "run a") == 2);
    open_gate();
    stop_work(work);
    assert_contains(log_of(work), "ending its command");
    expect_field(client, "stats", "cmd-delete", "1");
}

TEST_EACH(a_second_signal_kills_a_command_that_ignores_sigterm, ROWS(stubborn))
{
    struct test_client *client = aim_at_new_server("");
    pid_t command;

    put_job(client, "a");
    struct background work = start_stubborn_work(stubborn[_i], &command);
    kill(work.pid, SIGINT);
    await_log(work, "finishing the current jobs");
    stop_work(work);
    AWAIT(!is_running(command));
    expect_state(client, 1, "delayed");
}

TEST(a_command_that_is_ended_has_not_done_its_job_whatever_its_status)
{
    struct test_client *client = aim_at_new_server("");

    put_job(client, "a");
    expect_failure("$ctl work default --until-empty --time-limit 100ms --kill-after 1 -- "
                   "sh -c 'trap \"exit 0\" TERM; sleep 60 & wait'",
                   1, "at the time limit");
    expect_state(client, 1, "delayed");
}

TEST(a_tubes_backoff_is_not_overridden)
{
    struct test_client *client = aim_at_new_server("");

    expect_output("$ctl policy slow backoff=1000; $ctl put slow x; $ctl put plain x", "1\n2\n");
    expect_failure("$ctl work slow plain --until-empty -- false", 1, "failed with status 1");
    ck_assert_int_ge(ask_number(client, "stats-job 1", "delay"), 1000);
    expect_job(client, 2, "delay", "10");
}

TEST(several_tubes_are_worked_by_priority)
{
    struct test_client *client = aim_at_new_server("");

    expect_output("$ctl put a x -p 3; $ctl put default x -p 2; $ctl put b x -p 1; $ctl put c x",
                  "1\n2\n3\n4\n");
    expect_output("$ctl work a b default --until-empty -- printenv BEANSTALKD_TUBE",
                  "b\ndefault\na\n");
    expect_state(client, 4, "ready");
    expect_output("$ctl work c --until-empty cat", "x");
}

TEST(on_a_full_disk_only_a_run_uses_an_attempt)
{
    enum { JOBS = 20 };
    struct faulty disk = start_faulty("-s 16384");
    struct test_client *client = dial(aim_at(disk.server));

    ask(client, "set-policy default max-attempts 2", "POLICY_SET");
    put_jobs(client, JOBS, 1);
    ask(client, "use filler", "USING filler");
    set_fault(disk, "full", true);
    long filler = put_job(client, "x");
    fill_with_jobs(client, 100);
    do
        reserve_job(client, filler);
    while (say(client, "release %ld 0 600", filler), strcmp(hear(client), "RELEASED") == 0);

    struct background work = start_background(
        "$ctl work default --retry-delay 1h -- sh -c 'echo ran; exit 1'", test_capture(""));
    AWAIT(occurrences(log_of(work), "ran\n") == JOBS);
    await_log(work, "no room to release");
    set_fault(disk, "full", false);
    await_field(client, "stats-tube default", "current-jobs-delayed", test_format("%d", JOBS));
    stop_work(work);
    ck_assert_ptr_null(strstr(log_of(work), "reconnecting"));
    for (int id = 1; id <= JOBS; id++)
        expect_job(client, id, "reserves", "1");
}

TEST(work_needs_a_server_to_start_with_but_not_to_stop)
{
    struct test_server *server = aim_at(test_server_start(""));
    struct background work = start_gated_work("");

    await_field(dial(server), "stats", "current-waiting", "1");
    test_server_stop(server);
    await_log(work, "reconnecting");
    stop_work(work);
    expect_failure("$ctl work a -j 3 -- true", 1, "connection refused");
}
