/* Applications dispatch to `mail/TENANT`, and their unchanged workers serve `mail`. */
#include "queue.h"

static struct queue start_with_lanes(enum framework framework)
{
    struct queue queue = start_queue(framework);

    set_policy(queue, "mail lanes on");
    return queue;
}

/* The worker is in the flood's first job when the other tenant's arrives. */
TEST_EACH(a_job_does_not_wait_behind_the_flood_of_another_tenant, FRAMEWORKS)
{
    struct queue queue = start_with_lanes(_i);

    app_run(queue.app, "send mail/flood slow $(seq 300)");
    worker_start(queue.app);
    app_await(queue.app, "started slow");
    app_run(queue.app, "send mail/acme welcome");
    app_fix(queue.app);
    app_await(queue.app, "finished welcome\nstarted 1\n");
    ck_assert(
        test_starts_with(app_journal(queue.app), "started slow\nfinished slow\nstarted welcome\n"));
}

TEST(the_size_of_a_laravel_queue_covers_its_lanes)
{
    struct queue queue = start_with_lanes(LARAVEL);

    app_run(queue.app, "send mail a");
    app_run(queue.app, "send mail/acme b c");
    app_run(queue.app, "send mail/globex d e f");
    ck_assert_str_eq(app_run(queue.app, "size mail"), "6\n");
    ck_assert_str_eq(app_run(queue.app, "size mail/acme"), "2\n");
}

TEST(two_workers_run_the_jobs_of_a_customer_one_at_a_time)
{
    struct queue queue = start_with_lanes(LARAVEL);

    set_policy(queue, "mail/* max-reserved 1");
    app_run(queue.app, "send mail/acme slow second");
    worker_start(queue.app);
    app_await(queue.app, "started slow");
    app_run(queue.app, "send mail/globex other");
    worker_start(queue.app);
    AWAIT(ask_number(queue.admin, "stats", "cmd-reserve-with-timeout") >= 3);
    app_fix(queue.app);
    expect_outcome(queue, "started slow\nstarted other\nfinished other\nfinished slow\n"
                          "started second\nfinished second\n");
}

/* Laravel releases the job, and Symfony puts a new one into the tube that its worker serves. */
TEST_EACH(a_retry_keeps_its_lane_in_laravel_only, FRAMEWORKS)
{
    struct queue queue = start_with_lanes(_i);

    set_policy(queue, "mail backoff 600");
    app_run(queue.app, "send mail/acme throw %s", _i == LARAVEL ? "--tries=2" : "");
    worker_start(queue.app);
    AWAIT(strstr(ask_body(queue.admin, _i == LARAVEL ? "list-jobs mail/acme delayed 1"
                                                     : "list-jobs mail delayed 1"),
                 "state: delayed"));
}
