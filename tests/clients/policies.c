/* What doc/frameworks.md says of policies, with Laravel's and Symfony's own workers. */
#include "queue.h"

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

/* A worker that is told TIMED_OUT sleeps for seconds, so every poll must bring a job. The median
 * gap gives the pace, which a few late turns on a loaded machine do not move. */
TEST_EACH(a_polling_worker_keeps_up_with_a_rate_and_never_exceeds_it, FRAMEWORKS)
{
    enum { RATE = 20, JOBS = 60 };
    struct queue queue = start_queue(_i);
    double starts[JOBS], gaps[JOBS - 1];

    set_policy(queue, test_format("mail rate %d", RATE));
    app_run(queue.app, "send mail slow $(seq %d) hang", JOBS);
    worker_start(queue.app);
    app_await(queue.app, "started slow");
    test_sleep(0.2); /* turns that must not be saved up */
    double opened = test_now();
    app_fix(queue.app);
    app_await(queue.app, "started hang");
    ck_assert_int_eq(ask_number(queue.admin, "stats", "cmd-reserve-with-timeout"), JOBS + 2);

    char *times =
        test_format("%s", test_run(NULL, "sed 1d %s/start-times", queue.app->directory).out);
    for (int i = 0; i < JOBS; i++) {
        starts[i] = strtod(times, &times);
        ck_assert_double_ge(starts[i] - opened, (double)i / RATE);
        if (i > 0)
            gaps[i - 1] = starts[i] - starts[i - 1];
    }
    qsort(gaps, ROWS(gaps), sizeof *gaps, by_value);
    ck_assert_double_ge(1 / gaps[ROWS(gaps) / 2], 0.5 * RATE);
}

TEST(a_laravel_worker_reaches_its_second_queue_once_the_one_with_a_rate_is_empty)
{
    struct queue queue = start_queue(LARAVEL);

    set_policy(queue, "sms rate 5");
    app_run(queue.app, "send sms a b");
    app_run(queue.app, "send mail c");
    queue.app->worker_command = "queue:work --queue=sms,mail";
    worker_start(queue.app);
    expect_outcome(queue, "started a\nfinished a\nstarted b\nfinished b\nstarted c\nfinished c\n");
}

/* Symfony counts no crashes, and neither does Laravel with unlimited tries. */
TEST_EACH(max_crashes_sets_aside_a_job_that_kills_its_workers, FRAMEWORKS)
{
    struct queue queue = start_queue(_i);

    set_policy(queue, "mail max-crashes 3 dead-letter failed");
    app_run(queue.app, "send mail crash next %s", _i == LARAVEL ? "--tries=0" : "");
    for (int crashes = 0; crashes < 3; crashes++) {
        expect_job(queue.admin, 1, "tube", "mail");
        crash_a_worker(queue);
    }
    expect_job(queue.admin, 1, "tube", "failed");
    expect_field(queue.admin, "describe-job 1", "cause", "disconnect");
    worker_start(queue.app);
    app_await(queue.app,
              "started crash\nstarted crash\nstarted crash\nstarted next\nfinished next");
}

TEST(max_crashes_spares_a_laravel_job_that_throttles_itself)
{
    struct queue queue = start_queue(LARAVEL);

    set_policy(queue, "mail max-crashes 3 dead-letter failed");
    app_run(queue.app, "send mail throttle --tries=0");
    worker_start(queue.app);
    AWAIT(ask_number(queue.admin, "stats-job 1", "releases") > 10);
    expect_job(queue.admin, 1, "tube", "mail");
    app_fix(queue.app);
    app_await(queue.app, "finished throttle");
}

TEST(max_attempts_sets_aside_a_laravel_job_that_throttles_itself)
{
    struct queue queue = start_queue(LARAVEL);

    set_policy(queue, "mail max-attempts 3 dead-letter failed");
    app_run(queue.app, "send mail throttle --tries=0");
    worker_start(queue.app);
    await_field(queue.admin, "stats-job 1", "tube", "failed");
    ck_assert_str_eq(app_journal(queue.app),
                     "released throttle\nreleased throttle\nreleased throttle\n");
}

static struct queue start_with_a_dead_letter(enum framework framework)
{
    struct queue queue = start_queue(framework);

    set_policy(queue, "mail max-crashes 1 dead-letter failed");
    app_run(queue.app, "send mail crash");
    crash_a_worker(queue);
    expect_job(queue.admin, 1, "tube", "failed");
    app_fix(queue.app);
    return queue;
}

TEST_EACH(a_dead_letter_runs_once_it_is_retried, FRAMEWORKS)
{
    struct queue queue = start_with_a_dead_letter(_i);

    ask(queue.admin, "retry-job 1", "RETRIED 1");
    worker_start(queue.app);
    expect_outcome(queue, "started crash\nstarted crash\nfinished crash\n");
}

TEST(laravel_fails_a_dead_letter_that_was_only_moved_back)
{
    struct queue queue = start_with_a_dead_letter(LARAVEL);

    ask(queue.admin, "move-job 1 mail", "MOVED 1");
    worker_start(queue.app);
    expect_outcome(queue, "started crash\nfailed crash\n");
}

TEST(laravel_retries_and_fails_a_job_that_throws_by_itself)
{
    struct queue queue = start_queue(LARAVEL);

    set_policy(queue, "mail max-crashes 1 dead-letter failed");
    app_run(queue.app, "send mail throw --tries=2");
    worker_start(queue.app);
    expect_outcome(queue, "started throw\nstarted throw\nfailed throw\n");
}

TEST(backoff_delays_a_laravel_retry)
{
    struct queue queue = start_queue(LARAVEL);

    set_policy(queue, "mail backoff 600");
    app_run(queue.app, "send mail throw --tries=2");
    worker_start(queue.app);
    await_field(queue.admin, "stats-job 1", "state", "delayed");
    ck_assert_int_gt(ask_number(queue.admin, "stats-job 1", "time-left"), 500);
}

/* Laravel gives each body an id of its own. */
TEST_EACH(unique_merges_equal_jobs_of_symfony_only, FRAMEWORKS)
{
    struct queue queue = start_queue(_i);

    set_policy(queue, "mail unique on");
    app_run(queue.app, "send mail same same");
    expect_field(queue.admin, "stats-tube mail", "current-jobs-ready", _i == SYMFONY ? "1" : "2");
}

TEST_EACH(max_jobs_makes_a_dispatch_throw, FRAMEWORKS)
{
    struct queue queue = start_queue(_i);

    set_policy(queue, "mail max-jobs 1");
    app_run(queue.app, "send mail first");
    struct test_run run = app_try(queue.app, "send mail second");
    ck_assert_int_ne(run.status, 0);
    assert_contains(test_format("%s%s", run.out, run.err), "OUT_OF_MEMORY");
}

/* Each retry is a new job, which has used no attempts, and has a delay of its own. */
TEST(symfony_retries_are_untouched_by_max_attempts_backoff_and_unique)
{
    struct queue queue = start_queue(SYMFONY);

    set_policy(queue, "mail max-attempts 1 backoff 600 unique on dead-letter failed");
    app_run(queue.app, "send mail throw");
    worker_start(queue.app);
    AWAIT(ask_number(queue.admin, "stats-tube mail", "total-jobs") >= 3);
    app_fix(queue.app);
    app_await(queue.app, "finished throw");
    expect_field(queue.admin, "stats-tube failed", "current-jobs-ready", "0");
}

static const struct {
    const char *command, *reply, *refusal, *cure, *cured;
} closures[] = {
    {"set-policy mail max-jobs 1", "POLICY_SET", "OUT_OF_MEMORY", "set-policy mail max-jobs off",
     "POLICY_SET"},
    {"drain", "DRAINING", "DRAINING", "undrain", "NOT_DRAINING"},
};

TEST_EACH(a_refused_symfony_retry_ends_the_worker_and_keeps_the_job, ROWS(closures))
{
    struct queue queue = start_queue(SYMFONY);

    app_run(queue.app, "send mail throw");
    ask(queue.admin, closures[_i].command, closures[_i].reply);
    struct worker *worker = worker_start(queue.app);
    ck_assert_int_ne(worker_wait(worker), 0);
    assert_contains(worker_output(worker), closures[_i].refusal);
    expect_state(queue.admin, 1, "ready");

    ask(queue.admin, closures[_i].cure, closures[_i].cured);
    worker_start(queue.app);
    AWAIT(ask_number(queue.admin, "stats-tube mail", "total-jobs") >= 2);
    app_fix(queue.app);
    app_await(queue.app, "finished throw");
}

TEST_EACH(max_crashes_ends_a_run_of_refused_symfony_retries, ROWS(closures))
{
    struct queue queue = start_queue(SYMFONY);

    set_policy(queue, "mail max-crashes 2 dead-letter failed");
    app_run(queue.app, "send mail throw next");
    ask(queue.admin, closures[_i].command, closures[_i].reply);
    for (int crashes = 0; crashes < 2; crashes++)
        ck_assert_int_ne(worker_wait(worker_start(queue.app)), 0);
    expect_job(queue.admin, 1, "tube", "failed");
    worker_start(queue.app);
    app_await(queue.app, "finished next");
}
