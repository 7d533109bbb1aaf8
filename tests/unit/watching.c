/* Weights, batches, and clients that watch many tubes. */
#include "harness/workers.h"

static double done_in(struct peer *peer, const char *tube)
{
    return (double)number_in(answer_to(peer, "stats-tube %s", tube), "cmd-delete");
}

static const struct {
    const char *mode;
    double jobs_of_a_for_each_of_b;
} modes[] = {{"weighted", 3}, {"weighted-fair", 0.3}};

TEST_EACH(weights_share_out_jobs_or_time, ROWS(modes))
{
    struct peer *admin = first_peer();
    const char *setup =
        test_format("watch a 3\r\nreserve-mode %s\r\nwatch b\r\nwatch a", modes[_i].mode);
    struct workers workers = workers_start(admin, 2, setup, "reserve");

    put_timed(admin, "a", "", 2000, 100);
    put_timed(admin, "b", "", 4000, 10);
    workers_run(&workers, 60 * SECOND);
    ck_assert_double_eq_tol(
        done_in(admin, "a") / done_in(admin, "b") / modes[_i].jobs_of_a_for_each_of_b, 1, 0.05);
}

TEST(a_mode_can_be_changed_back_to_the_standard_order)
{
    struct peer *peer = first_peer();
    put_timed(peer, "a", "", 3, 1);
    put_timed(peer, "b", "", 3, 2);
    tell(peer, "watch a\r\nwatch b 1\r\nreserve-mode weighted\r\nreserve\r\nreserve",
         "WATCHING 2\r\nWATCHING 3\r\nUSING weighted\r\nRESERVED 1 8\r\n00000001\r\n"
         "RESERVED 4 8\r\n00000002");
    tell(peer, "reserve-mode fifo\r\nreserve\r\nreserve",
         "USING fifo\r\nRESERVED 2 8\r\n00000001\r\nRESERVED 3 8\r\n00000001");
    tell(peer, "reserve-mode random", "BAD_FORMAT");
    tell(peer, "watch c 0", "BAD_FORMAT");
    tell(peer, "watch c 1000001", "BAD_FORMAT");
}

TEST(a_batch_waits_only_for_its_first_job)
{
    struct peer *worker = first_peer(), *producer = another_peer(worker);
    tell(worker, "reserve-batch 5\r\nreserve-batch 5 2", "RESERVED_BATCH 0");
    hear_after(worker, 2 * SECOND, "RESERVED_BATCH 0");
    put_many(producer, 3, 1);
    tell(worker, "reserve-batch 2 9", "");
    hear_after(worker, SECOND,
               "RESERVED_BATCH 2\r\nRESERVED 1 6\r\n000001\r\nRESERVED 2 6\r\n000002");
    tell(worker, "reserve-batch 0\r\nreserve-batch 1001", "BAD_FORMAT\r\nBAD_FORMAT");
    put_many(producer, 1500, 0);
    assert_contains(answer_to(worker, "reserve-batch 1000"), "RESERVED_BATCH 1000\r\n");
    tell(producer, "delete-batch 1 1400 9999", "DELETED_BATCH 1 2");
}

static struct peer *wide_worker(struct peer *peer, int first, int count)
{
    struct peer *worker = another_peer(peer);
    for (int i = first; i < first + count; i++)
        queue(worker, "watch t%d", i);
    assert_contains(answer_to(worker, "ignore default\r\nreserve-with-timeout 0"), "TIMED_OUT");
    return worker;
}

TEST(a_worker_of_many_tubes_takes_their_jobs_in_the_standard_order)
{
    struct peer *peer = first_peer(), *worker = wide_worker(peer, 0, 3000);
    tell(peer, "use t7\r\nput 5 0 60 0\r\n\r\nuse t2999\r\nput 5 0 60 0\r\n\r\nput 1 0 60 0\r\n",
         "USING t7\r\nINSERTED 1\r\nUSING t2999\r\nINSERTED 2\r\nINSERTED 3");
    tell(worker, "reserve\r\nreserve\r\nrelease 1 5 0",
         "RESERVED 3 0\r\n\r\nRESERVED 1 0\r\n\r\nRELEASED");
    tell(worker, "pause-tube t7 5\r\nreserve\r\nreserve", "PAUSED\r\nRESERVED 2 0\r\n");
    counts(peer, "stats-tube t100", "current-waiting", 1);
    hear_after(worker, 5 * SECOND, "RESERVED 1 0\r\n");
    counts(peer, "stats-tube t100", "current-waiting", 0);
    tell(peer, "put 0 0 60 0\r\n", "INSERTED 4");
    tell(worker, "ignore t2999\r\nreserve-with-timeout 0", "WATCHING 2999\r\nTIMED_OUT");
}

/* With the tubes all busy, and then with the workers all waiting. */
TEST_EACH(a_fleet_that_watches_many_tubes_pays_little_for_each_job, 2)
{
    enum { TUBES = 2000, FLEET = 20 };
    struct peer *producer = first_peer(), *fleet[FLEET];
    struct engine *engine = producer->sim->engine;

    for (int i = 0; i < FLEET; i++)
        fleet[i] = wide_worker(producer, 0, TUBES);
    for (int i = 0; i < FLEET && _i == 1; i++)
        for (int job = 0; job < TUBES / FLEET; job++)
            queue(fleet[i], "reserve");
    sim_settle(producer->sim);

    uint64_t before = engine->work;
    for (int i = 0; i < TUBES; i++)
        answer_to(producer, "use t%d\r\nput 0 0 60 0\r\n", i);
    for (int i = 0; i < TUBES && _i == 0; i++)
        answer_to(fleet[i % FLEET], "reserve");
    ck_assert_uint_eq(engine->counts.in_state[JOB_RESERVED], TUBES);
    ck_assert_uint_lt(engine->work - before, TUBES * (_i ? 50 : 15));
}

TEST(workers_that_shared_an_index_go_on_when_one_leaves_or_differs)
{
    struct peer *peer = first_peer(), *first = wide_worker(peer, 0, 50);
    struct peer *second = wide_worker(peer, 0, 50), *third = wide_worker(peer, 0, 50);

    tell(second, "reserve", "");
    tell(first, "quit", "");
    tell(third, "ignore t1\r\nwatch t99", "WATCHING 49\r\nWATCHING 50");
    put_timed(peer, "t99", "", 1, 1);
    put_timed(peer, "t1", "", 2, 1);
    hear_now(second, "RESERVED 2 8\r\n00000001");
    tell(third, "reserve\r\nreserve-with-timeout 0", "RESERVED 1 8\r\n00000001\r\nTIMED_OUT");
}
