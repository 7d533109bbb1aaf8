/* What each policy key does. */
#include "harness/require.h"
#include "harness/workers.h"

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
    put_many(worker, 4, 0);
    reserve_many(worker, 3);
    tell(worker, "bury 1 0\r\nrelease 3 0 50", "BURIED\r\nRELEASED");
    tell(worker, "set-policy default ttl 1.5", "POLICY_SET");
    sim_wait(worker->sim, 1500 * MILLISECOND - 1);
    counts(worker, "stats-policy default", "expired", 0);
    sim_wait(worker->sim, 1);
    tell(worker, "peek 3\r\npeek 4", "NOT_FOUND\r\nNOT_FOUND");
    shows(worker, "stats-job 1", "state: buried");
    tell(worker, "release 2 0 0\r\nreserve-with-timeout 0", "RELEASED\r\nTIMED_OUT");
    counts(worker, "stats-policy default", "expired", 3);
}

/* Each leaves job 1 ready in `default` at the moment that its last command ends. */
static const struct {
    const char *before, *after;
} new_chances[] = {
    {"put 0 100 60 0\r\n", "list-tube-used"},
    {"put 0 500 60 0\r\n", "kick 1"},
    {"put 0 0 600 0\r\n\r\nreserve\r\nbury 1 0", "kick 1"},
    {"put 0 0 600 0\r\n\r\nreserve\r\nbury 1 0", "kick-job 1"},
    {"put 0 0 600 0\r\n\r\nreserve\r\nbury 1 0", "retry-job 1"},
    {"put 0 0 600 0\r\n\r\nreserve\r\nbury 1 0", "reserve-job 1\r\nrelease 1 0 0"},
    {"use old\r\nput 0 0 60 0\r\n", "move-job 1 default"},
    {"use old\r\nput 0 0 60 0\r\n", "move-jobs old default ready 1"},
    {"use old\r\nput 0 100 60 0\r\n\r\nmove-job 1 default", "list-tube-used"},
};

TEST_EACH(a_ttl_counts_from_when_the_job_is_given_its_chance, ROWS(new_chances))
{
    struct peer *peer = peer_with_policy("ttl 5");
    answer_to(peer, "%s", new_chances[_i].before);
    sim_wait(peer->sim, 100 * SECOND);
    answer_to(peer, "%s", new_chances[_i].after);
    sim_wait(peer->sim, 5 * SECOND - 1);
    shows(peer, "stats-job 1", "tube: default\nstate: ready");
    sim_wait(peer->sim, 1);
    tell(peer, "peek 1", "NOT_FOUND");
}

TEST(a_fresh_job_is_found_behind_any_number_that_have_just_expired)
{
    struct peer *worker = peer_with_policy("ttl 5");
    put_many(worker, 3 * ENGINE_SLICE, 0);
    sim_wait(worker->sim, SECOND);
    tell(worker, "put 0 0 60 1\r\nf", "INSERTED 3001");
    worker->sim->engine->now += 4 * SECOND;
    tell(worker, "reserve-with-timeout 0", "RESERVED 3001 1\r\nf");
}

TEST(the_job_that_unique_keeps_runs_as_soon_and_as_urgently_as_either)
{
    struct peer *peer = peer_with_policy("unique on");
    tell(peer, "put 50 86400 60 1\r\na\r\nput 70 100 60 1\r\na", "INSERTED 1\r\nINSERTED 1");
    shows(peer, "stats-job 1",
          "state: delayed\npri: 50\nage: 0\ndelay: 100\nttr: 60\ntime-left: 99");
    tell(peer, "put 5 0 60 1\r\na\r\nput 9 9 60 1\r\na", "INSERTED 1\r\nINSERTED 1");
    shows(peer, "stats-job 1", "state: ready\npri: 5");
}

TEST(a_repeat_does_not_expire_with_its_older_twin)
{
    struct peer *peer = peer_with_policy("unique on ttl 5");
    tell(peer, "put 0 0 60 1\r\na", "INSERTED 1");
    sim_wait(peer->sim, 4 * SECOND);
    tell(peer, "put 0 0 60 1\r\na", "INSERTED 1");
    sim_wait(peer->sim, 4 * SECOND);
    shows(peer, "stats-job 1", "state: ready");
}

TEST(unique_drops_no_job_whose_tags_others_depend_on)
{
    struct peer *peer = peer_with_policy("unique on");
    tell(peer, "put 0 0 60 1\r\na\r\nput 0 0 60 1 grp:g\r\na", "INSERTED 1\r\nINSERTED 2");
    tell(peer, "put 0 0 60 1 aft:g\r\na\r\nput 0 0 60 1 con:k\r\na", "INSERTED 3\r\nINSERTED 4");
    tell(peer, "put 0 0 60 1 con:k\r\na\r\nimport-job 0 0 60 1\r\na", "INSERTED 4\r\nINSERTED 5");
}

TEST(max_crashes_lets_a_job_release_itself_without_end)
{
    struct peer *worker = peer_with_policy("max-crashes 2"), *crasher = another_peer(worker);
    put_many(worker, 1, 0);
    for (int i = 0; i < 300; i++)
        tell(worker, "reserve\r\nrelease 1 0 0", "RESERVED 1 6\r\n000001\r\nRELEASED");
    reserve_many(worker, 1);
    sim_wait(worker->sim, 60 * SECOND);
    shows(worker, "stats-job 1", "state: ready");
    tell(crasher, "reserve\r\nquit", "RESERVED 1 6\r\n000001");
    shows(worker, "describe-job 1", "state: buried");
    shows(worker, "describe-job 1",
          "reserves: 302\ntimeouts: 1\nreleases: 300\nburies: 1\nkicks: 0\nattempts: 302\ncrashes: "
          "2");
}

static const struct {
    const char *rate;
    int workers, job_ms, allowed; /* in 100 seconds */
} pollers[] = {
    {"2", 1, 5, 200},     {"20", 1, 5, 2000},    {"20", 8, 200, 2000},
    {"300", 4, 1, 30000}, {"120/1m", 1, 5, 200}, {"5/0.1", 2, 1, 5000},
};

/* As Laravel does: a timeout of 0, and three seconds of sleep after TIMED_OUT. */
TEST_EACH(polling_workers_reach_a_rate_and_do_not_pass_it, ROWS(pollers))
{
    struct peer *admin = peer_with_policy(test_format("rate %s", pollers[_i].rate));
    struct workers workers =
        workers_start(admin, pollers[_i].workers, "", "reserve-with-timeout 0");
    int allowed = pollers[_i].allowed;

    put_timed(admin, "default", "", allowed + 100, pollers[_i].job_ms);
    workers_run(&workers, 100 * SECOND);
    long done = number_in(answer_to(admin, "stats-tube default"), "cmd-delete");
    ck_assert_int_ge(done, allowed * 9 / 10);
    ck_assert_int_le(done, allowed);
}

TEST(a_turn_that_is_over_a_second_away_is_not_waited_for)
{
    struct peer *worker = peer_with_policy("rate 1/10");
    put_many(worker, 2, 0);
    reserve_many(worker, 1);
    tell(worker, "reserve-with-timeout 0", "TIMED_OUT");
    sim_wait(worker->sim, 9500 * MILLISECOND);
    tell(worker, "reserve-with-timeout 0", "");
    hear_after(worker, 505 * MILLISECOND, "RESERVED 2 6\r\n000002");
    tell(worker, "reserve-with-timeout 0", "TIMED_OUT");
}

TEST(a_burst_is_saved_up_while_idle_and_no_further)
{
    struct peer *worker = peer_with_policy("rate 1/10 burst 3");
    put_many(worker, 20, 0);
    for (int round = 0; round < 2; round++) {
        assert_contains(answer_to(worker, "reserve-batch 10"), "RESERVED_BATCH 3\r\n");
        sim_wait(worker->sim, 11 * SECOND);
        assert_contains(answer_to(worker, "reserve-batch 10"), "RESERVED_BATCH 1\r\n");
        sim_wait(worker->sim, 500 * SECOND);
    }
}

TEST(a_tube_that_empties_does_not_forget_its_rate_or_its_pause)
{
    struct peer *peer = first_peer();
    tell(peer, "set-policy t* rate 1/60\r\nuse t\r\nput 0 0 60 0\r\n\r\nreserve-job 1\r\ndelete 1",
         "POLICY_SET\r\nUSING t\r\nINSERTED 1\r\nRESERVED 1 0\r\n\r\nDELETED");
    tell(peer, "use p\r\npause-tube p 60\r\nuse default", "USING p\r\nPAUSED\r\nUSING default");
    sim_wait(peer->sim, 30 * SECOND);
    shows(peer, "stats-tube p", "pause-time-left: 29");
    tell(peer, "use t\r\nput 0 0 60 0\r\n\r\nreserve-job 2\r\ndelete 2\r\nuse default",
         "USING t\r\nINSERTED 2\r\nNOT_FOUND\r\nDELETED\r\nUSING default");
    sim_wait(peer->sim, 31 * SECOND);
    tell(peer, "list-tubes", "OK 14\r\n---\n- default\n");
}

TEST(a_dead_letter_gets_the_whole_ttl_of_its_new_tube)
{
    struct peer *admin = peer_with_policy("ttl 5");
    tell(admin, "set-policy default dead-letter dead\r\nset-policy dead ttl 3",
         "POLICY_SET\r\nPOLICY_SET");
    put_many(admin, 1, 60);
    sim_wait(admin->sim, 68 * SECOND - 1);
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
    "colour red",
    "rate 0",
    "rate -1",
    "rate 1.5",
    "rate 4294967296",
    "rate on",
    "ttl 0.0001",
    "ttl 0",
    "unique 1",
    "dead-letter -x",
    "ttl",
    "ttl 1 2",
    "rate 5/0",
    "rate 5/",
    "rate /5",
    "weight 1000001",
    "ttl 5 ttl 6",
    "ttl 5 rate x",
    "ttl 5 dead-letter t",
};

TEST_EACH(a_bad_setting_changes_nothing, ROWS(bad_settings))
{
    struct peer *admin = first_peer();
    tell(admin, test_format("set-policy t %s", bad_settings[_i]), "BAD_FORMAT");
    tell(admin, "stats-policy t", "NOT_FOUND");
}
