#include "harness/dialogue.h"
#include "harness/require.h"

#include <stdlib.h>

static struct peer *peer_with_policy(const char *setting)
{
    struct peer *peer = first_peer();
    ck_assert_str_eq(answer_to(peer, "set-policy default %s", setting), "POLICY_SET");
    return peer;
}

TEST(release_timeout_and_disconnect_each_use_an_attempt)
{
    struct peer *worker = peer_with_policy("max-attempts 3"), *crasher = another_peer(worker);
    put_many(worker, 1, 0);
    for (int round = 1; round <= 2; round++) {
        reserve_many(worker, 1);
        tell(worker, "release 1 0 0", "RELEASED");
        reserve_many(worker, 1);
        sim_wait(worker->sim, 60 * SECOND);
        reserve_many(crasher, 1);
        tell(crasher, "quit", "");
        shows(worker, "stats-job 1", "state: buried");
        counts(worker, "stats-policy default", "exhausted", round);
        tell(worker, "kick 1", "KICKED 1");
        crasher = another_peer(worker);
    }
}

TEST(a_dead_letter_ignores_the_limits_of_its_new_tube_and_wakes_a_worker)
{
    struct peer *worker = peer_with_policy("max-attempts 1"), *mourner = another_peer(worker);
    tell(worker, "set-policy default dead-letter dead", "POLICY_SET");
    tell(mourner, "set-policy dead max-jobs 1\r\nset-policy dead unique on",
         "POLICY_SET\r\nPOLICY_SET");
    tell(mourner, "use dead\r\nput 0 60 60 1\r\na", "USING dead\r\nINSERTED 1");
    tell(mourner, "watch dead\r\nignore default\r\nreserve", "WATCHING 2\r\nWATCHING 1");
    tell(worker, "put 0 0 60 1\r\na\r\nreserve", "INSERTED 2\r\nRESERVED 2 1\r\na");
    tell(worker, "release 2 7 100", "RELEASED");
    hear_now(mourner, "RESERVED 2 1\r\na");
    shows(worker, "stats-job 2", "tube: dead\nstate: reserved\npri: 7");
    shows(worker, "stats-job 2", "reserves: 2\ntimeouts: 0\nreleases: 1\nburies: 0");
}

TEST(a_cycle_of_dead_letter_tubes_is_refused_and_leaves_no_trace)
{
    struct peer *admin = peer_with_policy("dead-letter a");
    tell(admin, "set-policy a dead-letter b", "POLICY_SET");
    tell(admin, "set-policy b dead-letter default", "BAD_FORMAT");
    tell(admin, "set-policy c dead-letter c\r\nstats-tube c", "BAD_FORMAT\r\nNOT_FOUND");
    tell(admin, "set-policy a dead-letter off\r\nstats-tube b", "POLICY_SET\r\nNOT_FOUND");
    tell(admin, "set-policy default dead-letter off\r\nstats-tube a", "POLICY_SET\r\nNOT_FOUND");
}

TEST(backoff_doubles_up_to_its_limit_with_jitter)
{
    static const nanos seconds[] = {2, 4, 8, 16, 20, 20};
    struct peer *worker = peer_with_policy("backoff 2");
    struct engine *engine = worker->sim->engine;
    int jittered = 0;

    tell(worker, "set-policy default backoff-max 20", "POLICY_SET");
    put_many(worker, 1, 0);
    for (int i = 0; i < ROWS(seconds); i++) {
        reserve_many(worker, 1);
        tell(worker, "release 1 0 0", "RELEASED");
        nanos delay = job_deadline(engine_find_job(engine, 1)) - engine->now;
        ck_assert(delay >= seconds[i] * SECOND && delay <= seconds[i] * SECOND * 5 / 4);
        jittered += delay > seconds[i] * SECOND;
        sim_wait(worker->sim, delay);
    }
    ck_assert_int_gt(jittered, 0);

    reserve_many(worker, 1);
    tell(worker, "release 1 0 0.5\r\nreserve", "RELEASED");
    hear_after(worker, SECOND / 2, "RESERVED 1 6\r\n000001");
}

TEST(backoff_stays_at_an_hour_however_many_attempts_there_were)
{
    struct peer *worker = peer_with_policy("backoff 0.001");
    put_many(worker, 1, 0);
    for (int i = 0; i < 100; i++)
        tell(worker, "reserve-job 1\r\nrelease 1 0 0", "RESERVED 1 6\r\n000001\r\nRELEASED");
    long delay = number_in(answer_to(worker, "stats-job 1"), "delay");
    ck_assert(delay >= 3600 && delay <= 4500);
}

TEST(max_jobs_counts_every_state_and_uses_no_id)
{
    struct peer *producer = peer_with_policy("max-jobs 2");
    put_many(producer, 2, 0);
    reserve_many(producer, 1);
    tell(producer, "put 0 0 60 8\r\ndelete 1", "OUT_OF_MEMORY");
    counts(producer, "stats-policy default", "refused", 1);
    tell(producer, "delete 2\r\nput 0 0 60 0\r\n", "DELETED\r\nINSERTED 3");
}

static const char *const ways_to_make_room[] = {
    "delete 1",
    "bury 1 0",
    "release 1 0 60",
    "quit",
    "flush-tube default reserved",
    "set-policy default max-reserved 2",
    "set-policy default max-reserved off",
};

TEST_EACH(max_reserved_wakes_a_worker_as_soon_as_it_allows, ROWS(ways_to_make_room))
{
    struct peer *holder = peer_with_policy("max-reserved 1"), *worker = another_peer(holder);
    put_many(holder, 2, 0);
    reserve_many(holder, 1);
    tell(worker, "use free\r\nwatch free\r\nput 9 0 60 1\r\nf\r\nreserve\r\nreserve",
         "USING free\r\nWATCHING 2\r\nINSERTED 3\r\nRESERVED 3 1\r\nf");
    queue(holder, "%s", ways_to_make_room[_i]);
    assert_contains(heard(worker), "RESERVED");
}

static const int rates[] = {1, 7, 200, 2000};

/* Every timer fires late, as on a real machine, after a minute of saving up. */
TEST_EACH(a_rate_is_reached_and_never_passed, ROWS(rates))
{
    int rate = rates[_i], total = 3 * rate + 1, count = 0;
    struct peer *worker = peer_with_policy(test_format("rate %d", rate));
    struct engine *engine = worker->sim->engine;
    nanos *times = test_keep(calloc((size_t)total, sizeof *times));

    put_many(worker, total, 0);
    sim_wait(worker->sim, 60 * SECOND);
    for (int i = 0; i < total; i++)
        queue(worker, "reserve");
    for (; count < total; engine->now = engine_next_tick(engine) + 2 * MILLISECOND) {
        sim_settle(worker->sim);
        while ((uint64_t)count < engine->counts.in_state[JOB_RESERVED])
            times[count++] = engine->now;
    }
    for (int i = rate; i < total; i++)
        require(times[i] - times[i - rate] >= SECOND);
    ck_assert_uint_lt(times[total - 1] - times[0], 3030 * MILLISECOND);
}

TEST(ttl_takes_ready_and_delayed_jobs_only)
{
    struct peer *worker = first_peer();
    put_many(worker, 3, 0);
    put_many(worker, 1, 50);
    reserve_many(worker, 2);
    tell(worker, "bury 1 0\r\nset-policy default ttl 1.5", "BURIED\r\nPOLICY_SET");
    sim_wait(worker->sim, 1500 * MILLISECOND - 1);
    counts(worker, "stats-policy default", "expired", 0);
    sim_wait(worker->sim, 1);
    tell(worker, "peek 3\r\npeek 4", "NOT_FOUND\r\nNOT_FOUND");
    shows(worker, "stats-job 1", "state: buried");
    tell(worker, "release 2 0 0\r\nreserve-with-timeout 0", "RELEASED\r\nTIMED_OUT");
    counts(worker, "stats-policy default", "expired", 3);
}

TEST(a_dead_letter_gets_the_whole_ttl_of_its_new_tube)
{
    struct peer *admin = peer_with_policy("ttl 5");
    tell(admin, "set-policy default dead-letter dead\r\nset-policy dead ttl 3",
         "POLICY_SET\r\nPOLICY_SET");
    put_many(admin, 1, 60);
    sim_wait(admin->sim, 8 * SECOND - 1);
    shows(admin, "stats-job 1", "tube: dead\nstate: ready");
    sim_wait(admin->sim, 1);
    tell(admin, "peek 1", "NOT_FOUND");
}

TEST(unique_looks_at_waiting_jobs_and_remembers_twins)
{
    struct peer *producer = peer_with_policy("unique on");
    const char *put = "put 0 0 60 1\r\na";
    tell(producer, put, "INSERTED 1");
    tell(producer, "put 5 5 5 1\r\na\r\nput 0 0 60 2\r\naa", "INSERTED 1\r\nINSERTED 2");
    reserve_many(producer, 1);
    tell(producer, put, "INSERTED 3");
    tell(producer, "release 1 0 9\r\ndelete 3", "RELEASED\r\nDELETED");
    tell(producer, put, "INSERTED 1");
    counts(producer, "stats-policy default", "deduplicated", 2);
    tell(producer, "set-policy default unique off", "POLICY_SET");
    tell(producer, put, "INSERTED 4");
}

static const char *const bad_settings[] = {
    "colour red",      "rate 0",         "rate -1",    "rate 1.5",
    "rate 4294967296", "rate on",        "ttl 0.0001", "ttl 0",
    "unique 1",        "dead-letter -x", "ttl",        "ttl 1 2",
};

TEST_EACH(a_bad_setting_changes_nothing, ROWS(bad_settings))
{
    struct peer *admin = first_peer();
    tell(admin, test_format("set-policy t %s", bad_settings[_i]), "BAD_FORMAT");
    tell(admin, "stats-policy t", "NOT_FOUND");
}

TEST(a_key_reports_each_state_and_lasts_its_time)
{
    struct peer *peer = first_peer();
    const char *put = "put 0 0 60 1 idp:k\r\nb";
    tell(peer, "put 0 1 60 1 idp:k:2.5\r\na", "INSERTED 1");
    tell(peer, put, "INSERTED 1 DELAYED");
    sim_wait(peer->sim, 10 * SECOND);
    tell(peer, put, "INSERTED 1 READY");
    tell(peer, "reserve", "RESERVED 1 1\r\na");
    tell(peer, put, "INSERTED 1 RESERVED");
    tell(peer, "bury 1 0", "BURIED");
    tell(peer, put, "INSERTED 1 BURIED");
    tell(peer, "delete 1", "DELETED");
    sim_wait(peer->sim, 2500 * MILLISECOND - 1);
    tell(peer, put, "INSERTED 1 DELETED");
    peer->sim->engine->now++;
    tell(peer, put, "INSERTED 2");
    tell(peer, "delete 2", "DELETED");
    tell(peer, put, "INSERTED 3");
}

TEST(a_key_belongs_to_a_tube_and_follows_its_job)
{
    struct peer *peer = first_peer();
    const char *put = "put 0 0 60 0 idp:k:9\r\n";
    tell(peer, put, "INSERTED 1");
    tell(peer, "move-job 1 b", "MOVED 1");
    tell(peer, put, "INSERTED 2");
    tell(peer, "delete 1\r\nstats-tube b\r\nuse b", "DELETED\r\nNOT_FOUND\r\nUSING b");
    tell(peer, put, "INSERTED 1 DELETED");
}

TEST(of_two_bodies_arriving_with_one_key_the_first_to_end_wins)
{
    struct peer *slow = first_peer(), *quick = another_peer(slow);
    tell(slow, "put 0 0 60 1 idp:k", "");
    tell(quick, "put 0 0 60 1 idp:k\r\nq", "INSERTED 1");
    tell(slow, "s\r\npeek 1", "INSERTED 1 READY\r\nFOUND 1 1\r\nq");
}

TEST(equal_keys_that_moves_bring_together_make_no_long_chain)
{
    struct peer *peer = first_peer();
    const struct table *keys = &peer->sim->engine->keys;

    for (int id = 1; id <= 100; id++)
        queue(peer, "put 0 0 60 0 idp:nightly:5\r\n\r\nmove-job %d dead", id);
    assert_contains(heard(peer), "INSERTED 100\r\nMOVED 1");
    for (size_t i = 0; i < keys->bucket_count; i++) {
        int length = 0;
        for (const struct table_node *node = keys->buckets[i]; node; node = node->next)
            ck_assert_int_lt(++length, 10);
    }
    assert_contains(answer_to(peer, "use dead\r\nput 0 0 60 0 idp:nightly\r\n"), " READY");
}

TEST(remembered_keys_give_their_memory_back)
{
    struct peer *peer = first_peer();
    for (int id = 1; id <= 5 * ENGINE_SLICE; id++)
        buffer_printf(&peer->input, "put 0 0 60 0 idp:%d:1\r\n\r\ndelete %d\r\n", id, id);
    sim_settle(peer->sim);
    size_t peak = memory_stored(&peer->sim->memory);
    sim_wait(peer->sim, SECOND);
    ck_assert_uint_eq(peer->sim->engine->keys.count, 0);
    ck_assert_uint_lt(memory_stored(&peer->sim->memory), peak / 10);
}
