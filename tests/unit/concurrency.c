/* Concurrency keys. */
#include "harness/workers.h"

TEST(a_key_bounds_its_jobs_in_all_tubes_and_holds_up_no_other)
{
    struct peer *worker = first_peer();
    tell(worker, "put 0 0 60 1 con:k\r\na\r\nuse b\r\nwatch b\r\nput 0 0 60 1 con:k\r\nb",
         "INSERTED 1\r\nUSING b\r\nWATCHING 2\r\nINSERTED 2");
    tell(worker, "put 9 0 60 1\r\nc\r\nreserve-batch 9",
         "INSERTED 3\r\nRESERVED_BATCH 2\r\nRESERVED 1 1\r\na\r\nRESERVED 3 1\r\nc");
    shows(worker, "describe-job 2", "concurrency-limit: 1\nblocked-by: concurrency-key");
    tell(worker, "peek-ready\r\nreserve-job 2", "FOUND 2 1\r\nb\r\nNOT_FOUND");
    counts(worker, "stats-tube b", "current-jobs-ready", 1);
}

static const char *const ways_to_free_a_slot[] = {
    "delete 1",
    "bury 1 0",
    "release 1 0 60",
    "quit",
    "flush-tube default reserved",
    "put 0 9 60 0 con:k:2\r\n",
};

TEST_EACH(a_free_slot_wakes_a_worker_of_another_tube, ROWS(ways_to_free_a_slot))
{
    struct peer *holder = first_peer(), *worker = another_peer(holder);
    tell(holder, "put 9 0 60 0 con:k\r\n\r\nreserve", "INSERTED 1\r\nRESERVED 1 0\r\n");
    tell(worker, "use b\r\nwatch b\r\nignore default\r\nput 0 0 60 0 con:k\r\n\r\nreserve",
         "USING b\r\nWATCHING 2\r\nWATCHING 1\r\nINSERTED 2");
    queue(holder, "%s", ways_to_free_a_slot[_i]);
    hear_now(worker, "RESERVED 2 0\r\n");
}

TEST(the_limit_is_that_of_the_latest_put_that_added_a_job)
{
    struct peer *peer = first_peer();
    tell(peer,
         "put 0 0 60 0 con:k:3 idp:i\r\n\r\nput 0 0 60 0 con:k:2\r\n\r\nput 0 0 60 0 con:k:2\r\n",
         "INSERTED 1\r\nINSERTED 2\r\nINSERTED 3");
    tell(peer, "put 0 0 60 0 idp:i con:k:9\r\n", "INSERTED 1 READY");
    assert_contains(answer_to(peer, "reserve-batch 9"), "RESERVED_BATCH 2\r\n");
}

TEST(jobs_with_one_key_keep_their_order_and_their_key_through_a_move)
{
    struct peer *peer = first_peer();
    answer_to(peer, "put 5 0 60 0 con:k\r\n\r\nput 5 0 60 0 con:k\r\n\r\nput 1 0 60 0 con:k\r\n");
    tell(peer, "reserve\r\nmove-jobs default b ready 9\r\nwatch b\r\nreserve-with-timeout 0",
         "RESERVED 3 0\r\n\r\nMOVED 2\r\nWATCHING 2\r\nTIMED_OUT");
    tell(peer, "delete 3\r\nreserve\r\ndelete 1\r\nreserve",
         "DELETED\r\nRESERVED 1 0\r\n\r\nDELETED\r\nRESERVED 2 0\r\n");
}

TEST(a_backlog_behind_a_busy_key_costs_the_next_job_nothing)
{
    struct peer *peer = first_peer();
    put_timed(peer, "default", " con:busy", 20000, 1);
    put_timed(peer, "default", "", 1, 1);
    uint64_t before = peer->sim->engine->work;
    tell(peer, "reserve\r\nreserve", "RESERVED 1 8\r\n00000001\r\nRESERVED 20001 8\r\n00000001");
    ck_assert_uint_lt(peer->sim->engine->work - before, 20);
}

TEST(a_key_over_many_lanes_serves_them_in_turn_without_visiting_each)
{
    enum { LANES = 2000 };
    struct peer *admin = first_peer();
    struct workers workers = workers_start(admin, 4, "watch api", "reserve");

    tell(admin, "set-policy api lanes on", "POLICY_SET");
    for (int i = 0; i < LANES; i++)
        put_timed(admin, test_format("api/%d", i), " con:k:2", 3, 10);
    uint64_t before = admin->sim->engine->work;
    workers_run(&workers, LANES * 5 * MILLISECOND + 1);
    counts(admin, "stats-tube api", "cmd-delete", LANES);
    ck_assert_uint_lt(admin->sim->engine->work - before, LANES * 100);
    for (int i = 0; i < LANES; i += 97)
        counts(admin, test_format("stats-tube api/%d", i), "cmd-delete", 1);
}

TEST_EACH(tubes_without_workers_do_not_keep_a_slot_from_one_that_has, 2)
{
    struct peer *holder = first_peer(), *worker = another_peer(holder);
    tell(holder, "put 0 0 60 0 con:k\r\n\r\nreserve", "INSERTED 1\r\nRESERVED 1 0\r\n");
    for (int i = 2; i <= 100; i++)
        put_timed(holder, test_format("t%d", i), " con:k", 1, 1);
    tell(worker, "watch t100", "WATCHING 2");
    queue(holder, "delete 1");
    queue(worker, _i ? "reserve" : "reserve-with-timeout 0");
    hear_after(worker, MILLISECOND, "RESERVED 100 8\r\n00000001");
}

static const char *const bad_tags[] = {
    "con:", "con:k:0", "con:k:",      "con:k:x", "con:-k", "con:a con:b",
    "grp:", "grp:a:1", "aft:a aft:b", "grp",     "tag:a",
};

TEST_EACH(a_bad_tag_adds_no_job, ROWS(bad_tags))
{
    struct peer *peer = first_peer();
    ck_assert_str_eq(answer_to(peer, "put 0 0 60 4 %s\r\nquit\r\npeek 1", bad_tags[_i]),
                     "BAD_FORMAT\r\nNOT_FOUND");
}

static const struct {
    const char *setup, *tags;
    bool is_kept;
} reservations[] = {
    {"list-tube-used", "", false},
    {"set-policy m/a rate 5", "", false},
    {"list-tube-used", " con:k", true},
    {"set-policy m/a max-reserved 5", "", true},
    {"set-policy m lanes on max-reserved 5", "", true},
};

TEST_EACH(a_reservation_that_excludes_others_is_stored_before_its_reply, ROWS(reservations))
{
    struct peer *peer = first_peer();
    answer_to(peer, "%s\r\nwatch m/a", reservations[_i].setup);
    put_timed(peer, "m/a", reservations[_i].tags, 1, 1);
    sim_use_journal(peer->sim);

    for (int i = 0; i < 2; i++) {
        ck_assert((*answer_to(peer, i ? "touch 1" : "reserve") == '\0') ==
                  reservations[_i].is_kept);
        sim_sync(peer->sim);
        ck_assert((*heard(peer) != '\0') == reservations[_i].is_kept);
    }
    struct job_status status = job_status(engine_find_job(peer->sim->engine, 1));
    ck_assert_int_eq(status.state, reservations[_i].is_kept ? JOB_RESERVED : JOB_READY);
    ck_assert_int_eq(status.counts[JOB_RESERVES], reservations[_i].is_kept);
}
