/* Laravel's and Symfony's own workers, while servers and workers stop and die. */
#include "queue.h"

/* Symfony's worker ends when the server goes, and relies on a supervisor; Laravel's goes on. */
TEST_EACH(work_goes_on_after_the_server_was_away, FRAMEWORKS)
{
    struct queue queue = start_queue(_i);

    app_run(queue.app, "send mail before");
    struct worker *worker = worker_start(queue.app);
    expect_outcome(queue, "started before\nfinished before\n");
    test_server_stop(queue.server);
    if (_i == SYMFONY)
        ck_assert_int_ne(worker_wait(worker), 0);
    else
        AWAIT(strstr(worker_output(worker), "Connection refused"));

    restart(&queue);
    app_run(queue.app, "send mail after");
    if (_i == SYMFONY)
        worker_start(queue.app);
    expect_outcome(queue, "started before\nfinished before\nstarted after\nfinished after\n");
}

TEST_EACH(a_job_that_outlasts_a_restart_runs_once, 2 * FRAMEWORKS)
{
    struct queue queue = start_queue(_i / 2);

    app_run(queue.app, "send mail slow next");
    worker_start(queue.app);
    app_await(queue.app, "started slow");
    (_i % 2 ? test_server_kill : test_server_stop)(queue.server);
    restart(&queue);
    app_fix(queue.app);
    expect_outcome(queue, "started slow\nfinished slow\nstarted next\nfinished next\n");
}

TEST_EACH(under_max_reserved_no_second_worker_starts_that_job, FRAMEWORKS)
{
    struct queue queue = start_queue(_i);

    set_policy(queue, "mail max-reserved 1");
    app_run(queue.app, "send mail slow");
    worker_start(queue.app);
    app_await(queue.app, "started slow");
    test_server_kill(queue.server);
    restart(&queue);

    worker_start(queue.app);
    AWAIT(ask_number(queue.admin, "stats", "cmd-reserve-with-timeout") > 0);
    expect_job(queue.admin, 1, "reserves", "1");
    app_fix(queue.app);
    expect_outcome(queue, "started slow\nfinished slow\n");
}

TEST_EACH(the_job_of_a_killed_worker_goes_to_the_next, FRAMEWORKS)
{
    struct queue queue = start_queue(_i);

    app_run(queue.app, "send mail slow %s", _i == LARAVEL ? "--tries=2" : "");
    struct worker *worker = worker_start(queue.app);
    app_await(queue.app, "started slow");
    worker_kill(worker);
    app_fix(queue.app);
    worker_start(queue.app);
    expect_outcome(queue, "started slow\nstarted slow\nfinished slow\n");
}

/* The worker really had the job, so that was its one try. */
TEST(by_default_laravel_fails_the_job_of_a_killed_worker)
{
    struct queue queue = start_queue(LARAVEL);

    app_run(queue.app, "send mail crash");
    crash_a_worker(queue);
    worker_start(queue.app);
    expect_outcome(queue, "started crash\nfailed crash\n");
}

/* As in a power cut. */
TEST_EACH(a_job_runs_after_both_server_and_worker_were_killed, FRAMEWORKS)
{
    struct queue queue = start_queue(_i);

    app_run(queue.app, "send mail slow");
    struct worker *worker = worker_start(queue.app);
    app_await(queue.app, "started slow");
    app_run(queue.app, "send mail next"); /* which writes out all that the log has so far */
    test_server_kill(queue.server);
    worker_kill(worker);

    restart(&queue);
    app_fix(queue.app);
    worker_start(queue.app);
    expect_outcome(queue,
                   "started slow\nstarted slow\nfinished slow\nstarted next\nfinished next\n");
}
