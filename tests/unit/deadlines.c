/* Delays, TTRs, timeouts and pauses, to the nanosecond; and who is served first. */
#include "harness/dialogue.h"

TEST(a_delay_ends_on_time)
{
    struct peer *worker = first_peer();
    tell(worker, "put 0 5 60 1\r\na", "INSERTED 1");
    tell(worker, "put 0 0.25 60 1\r\nb", "INSERTED 2");
    shows(worker, "stats-job 1", "delay: 5\nttr: 60\ntime-left: 4");
    queue(worker, "reserve\r\nreserve");
    hear_after(worker, 250 * MILLISECOND, "RESERVED 2 1\r\nb");
    hear_after(worker, 4750 * MILLISECOND, "RESERVED 1 1\r\na");
}

TEST(a_delay_counts_from_the_end_of_the_body)
{
    struct peer *worker = first_peer();
    tell(worker, "put 0 1 60 1", "");
    sim_wait(worker->sim, 10 * SECOND);
    tell(worker, "a\r\nreserve", "INSERTED 1");
    hear_after(worker, SECOND, "RESERVED 1 1\r\na");
    counts(worker, "stats-job 1", "age", 1);
}

TEST(a_job_times_out_after_its_ttr_from_the_last_touch)
{
    struct peer *slow = first_peer(), *next = another_peer(slow);
    tell(slow, "put 0 0 10 1\r\na\r\nreserve", "INSERTED 1\r\nRESERVED 1 1\r\na");
    counts(slow, "stats-job 1", "time-left", 9);
    queue(next, "reserve");
    sim_wait(slow->sim, 7 * SECOND);
    tell(slow, "touch 1", "TOUCHED");
    hear_after(next, 10 * SECOND, "RESERVED 1 1\r\na");
    shows(slow, "stats-job 1", "reserves: 2\ntimeouts: 1");
    tell(slow, "delete 1\r\ntouch 1", "NOT_FOUND\r\nNOT_FOUND");
}

TEST(a_delete_that_arrived_during_a_stall_beats_the_ttr)
{
    struct peer *worker = first_peer();
    tell(worker, "put 0 0 1 1\r\na\r\nreserve", "INSERTED 1\r\nRESERVED 1 1\r\na");
    worker->sim->engine->now += 5 * SECOND;
    tell(worker, "delete 1", "DELETED");
    counts(worker, "stats", "job-timeouts", 0);
}

TEST(the_holder_does_not_wait_in_the_last_second)
{
    struct peer *worker = first_peer();
    tell(worker, "put 0 0 3 1\r\na\r\nreserve\r\nreserve", "INSERTED 1\r\nRESERVED 1 1\r\na");
    hear_after(worker, 2 * SECOND, "DEADLINE_SOON");
    tell(worker, "reserve-with-timeout 0", "DEADLINE_SOON");
    tell(worker, "put 0 0 60 1\r\nb\r\nreserve", "INSERTED 2\r\nRESERVED 2 1\r\nb");
    tell(worker, "delete 1\r\nreserve-with-timeout 0", "DELETED\r\nTIMED_OUT");
}

TEST(a_waiter_whose_job_was_flushed_has_no_deadline)
{
    struct peer *worker = first_peer(), *admin = another_peer(worker);
    tell(worker, "put 0 0 3 1\r\na\r\nreserve", "INSERTED 1\r\nRESERVED 1 1\r\na");
    tell(worker, "reserve-with-timeout 10", "");
    tell(admin, "flush-tube default reserved", "FLUSHED 1");
    hear_after(worker, 10 * SECOND, "TIMED_OUT");
}

TEST(a_timeout_is_not_cut_short_by_an_earlier_one)
{
    struct peer *worker = first_peer(), *producer = another_peer(worker);
    tell(worker, "reserve-with-timeout 1", "");
    tell(producer, "put 0 0 60 1\r\na", "INSERTED 1");
    hear_now(worker, "RESERVED 1 1\r\na");
    queue(worker, "reserve-with-timeout 2.5\r\nreserve-with-timeout 0.001");
    hear_after(worker, 2500 * MILLISECOND, "TIMED_OUT");
    hear_after(worker, MILLISECOND, "TIMED_OUT");
}

TEST(the_longest_times_do_not_wrap)
{
    struct peer *worker = first_peer(), *patient = another_peer(worker);
    tell(patient, "watch other\r\nignore default", "WATCHING 2\r\nWATCHING 1");
    queue(patient, "reserve-with-timeout 18446744073709551615");
    tell(worker, "put 0 4294967295 4294967295 1\r\na\r\nreserve", "INSERTED 1");
    hear_after(worker, UINT32_MAX * SECOND, "RESERVED 1 1\r\na");
    counts(worker, "stats-job 1", "time-left", UINT32_MAX - 1);
    hear_now(patient, "");
}

TEST(a_half_closed_worker_does_not_wait)
{
    struct peer *worker = first_peer();
    tell(worker, "reserve\r\nreserve-with-timeout 5", "");
    session_hang_up(&worker->session);
    hear_now(worker, "TIMED_OUT\r\nTIMED_OUT");
}

TEST(a_pause_can_be_lengthened_shortened_and_ended)
{
    struct peer *admin = first_peer(), *worker = another_peer(admin);
    put_many(admin, 3, 0);
    tell(admin, "pause-tube default 1\r\npause-tube default 5", "PAUSED\r\nPAUSED");
    shows(admin, "stats-tube default", "pause: 5\npause-time-left: 4");
    queue(worker, "reserve");
    hear_after(worker, 5 * SECOND, "RESERVED 1 6\r\n000001");
    shows(admin, "stats-tube default", "pause: 0\npause-time-left: 0");

    tell(admin, "pause-tube default 9\r\npause-tube default 0.5", "PAUSED\r\nPAUSED");
    queue(worker, "reserve");
    hear_after(worker, SECOND / 2, "RESERVED 2 6\r\n000002");

    tell(admin, "pause-tube default 9", "PAUSED");
    tell(worker, "reserve", "");
    tell(admin, "pause-tube default 0", "PAUSED");
    hear_now(worker, "RESERVED 3 6\r\n000003");
}

TEST(waiters_are_served_in_turn)
{
    struct peer *producer = first_peer(), *workers[3];
    for (int i = 0; i < 3; i++) {
        workers[i] = another_peer(producer);
        tell(workers[i], "reserve\r\nreserve\r\nreserve", "");
    }
    for (int id = 1; id <= 9; id++) {
        put_many(producer, 1, 0);
        hear_now(workers[(id - 1) % 3], test_format("RESERVED %d 6\r\n%06d", id, id));
    }
}

TEST(of_jobs_that_come_back_together_the_best_goes_first)
{
    struct peer *leaver = first_peer(), *waiter = another_peer(leaver);
    tell(leaver, "put 9 0 5 1\r\na\r\nuse b\r\nput 1 0 60 1\r\nb",
         "INSERTED 1\r\nUSING b\r\nINSERTED 2");
    tell(leaver, "reserve-job 1\r\nreserve-job 2", "RESERVED 1 1\r\na\r\nRESERVED 2 1\r\nb");
    tell(waiter, "watch b\r\nreserve", "WATCHING 2");
    tell(leaver, "quit", "");
    hear_now(waiter, "RESERVED 2 1\r\nb");
}

TEST(jobs_that_come_back_to_two_tubes_pass_no_waiter_by)
{
    struct peer *leaver = first_peer(), *early = another_peer(leaver), *late = another_peer(leaver);
    tell(leaver, "use b\r\nput 9 0 5 1\r\nb\r\nuse default\r\nput 1 0 60 1\r\na",
         "USING b\r\nINSERTED 1\r\nUSING default\r\nINSERTED 2");
    tell(leaver, "reserve-job 1\r\nreserve-job 2", "RESERVED 1 1\r\nb\r\nRESERVED 2 1\r\na");
    tell(early, "reserve", "");
    tell(late, "watch b\r\nreserve", "WATCHING 2");
    tell(leaver, "quit", "");
    hear_now(early, "RESERVED 2 1\r\na");
    hear_now(late, "RESERVED 1 1\r\nb");
}

TEST(ids_far_apart_keep_their_order)
{
    static const unsigned long long ids[] = {
        1, 2, 1ULL << 31, 1ULL << 32, 1ULL << 33, (1ULL << 33) + 1, 1ULL << 40, 1ULL << 63,
    };
    struct peer *worker = first_peer();

    for (int i = 0; i < ROWS(ids); i++) {
        worker->sim->engine->next_id = ids[i];
        tell(worker, "put 5 60 60 0\r\n", test_format("INSERTED %llu", ids[i]));
    }
    /* Each id in turn is the first in the queue, from which the others are counted. */
    for (int first = 0; first < ROWS(ids); first++) {
        for (int i = 0; i < ROWS(ids); i++)
            tell(worker, test_format("kick-job %llu", ids[(first + 5 * i) % ROWS(ids)]), "KICKED");
        for (int i = 0; i < ROWS(ids); i++) {
            tell(worker, test_format("reserve\r\nbury %llu 5", ids[i]),
                 test_format("RESERVED %llu 0\r\n\r\nBURIED", ids[i]));
        }
    }
}

TEST(waiting_and_working_times_are_measured)
{
    struct peer *worker = first_peer();
    struct engine *engine = worker->sim->engine;

    engine->timing = true;
    put_many(worker, 1, 2);
    sim_wait(worker->sim, 5 * SECOND);
    reserve_many(worker, 1);
    sim_wait(worker->sim, 7 * SECOND);
    tell(worker, "delete 1", "DELETED");
    ck_assert_double_eq(engine->waiting_time.total_nanos, 3 * SECOND);
    ck_assert_double_eq(engine->default_tube->totals.working_time.total_nanos, 7 * SECOND);
}
