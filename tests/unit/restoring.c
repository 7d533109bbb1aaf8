/* The passive engine: rebuilding one from records, in any order that a log can have them. */
#include "engine/restore.h"
#include "harness/dialogue.h"
#include "harness/faults.h"
#include "harness/invariants.h"
#include "support/rng.h"

static const struct text tube = TEXT("t");

/* The peer is open all along, which a passive engine does not mind. */
static struct engine *passive_engine(const struct peer *peer)
{
    restore_begin(peer->sim->engine);
    return peer->sim->engine;
}

/* A job with an odd id has a key, which is meant to outlast it. */
static struct stored_job job_of(const struct engine *engine, uint64_t id, struct job_status status)
{
    return (struct stored_job){
        .id = id,
        .tube = tube,
        .status = status,
        .created = engine->now,
        .ttr = 600,
        .body = TEXT("a"),
        .key = text_of(id % 2 ? "own" : ""),
        .key_span = 60 * SECOND,
    };
}

static bool try_to_restore(struct engine *engine, uint64_t id, struct job_status status)
{
    struct stored_job job = job_of(engine, id, status);
    return restore_job(engine, &job);
}

static void restore(struct engine *engine, uint64_t id, struct job_status status)
{
    ck_assert(try_to_restore(engine, id, status));
}

static bool try_to_set(struct engine *engine, const char *name, uint64_t ttl, bool unique)
{
    struct stored_policy policy = {
        .settings.values = {[POLICY_TTL] = ttl, [POLICY_UNIQUE] = unique}};
    return restore_policy(engine, text_of(name), &policy);
}

static bool try_to_pause(struct engine *engine, const char *name, nanos duration, nanos left)
{
    struct stored_tube paused = {.pause = duration, .paused_until = engine->now + left};
    return restore_tube(engine, text_of(name), &paused);
}

TEST(jobs_come_back_in_their_states_and_order)
{
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);

    restore(engine, 1, (struct job_status){.state = JOB_BURIED, .burial = 9});
    restore(engine, 2, (struct job_status){.state = JOB_READY});
    restore(engine, 2, (struct job_status){.state = JOB_BURIED, .burial = 4});
    restore(engine, 3, (struct job_status){.counts[JOB_RESERVES] = 70000});
    restore(engine, 4, (struct job_status){.state = JOB_DELAYED, .deadline = engine->now});
    restore(engine, 5, (struct job_status){.state = JOB_DELAYED, .deadline = engine->now + SECOND});
    ck_assert(restore_finish(engine, 70));

    shows(peer, "stats-job 3", "reserves: 70000");
    tell(peer, "use t\r\nwatch t\r\npeek-buried", "USING t\r\nWATCHING 2\r\nFOUND 2 1\r\na");
    reserve_many(peer, 2);
    tell(peer, "put 0 9 60 0\r\n\r\nreserve", "INSERTED 70");
    hear_after(peer, SECOND, "RESERVED 5 1\r\na");
}

TEST(a_passive_engine_runs_no_timers_but_keeps_its_indexes)
{
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);

    restore(engine, 1, (struct job_status){.state = JOB_READY});
    ck_assert(try_to_set(engine, "t", SECOND, true));
    engine_tick(engine);
    restore(engine, 2, (struct job_status){.state = JOB_READY});
    const struct policy *policy = tube_find(engine, tube)->policy;
    ck_assert(policy->by_age.count == 2 && policy->by_body.count == 1);

    sim_wait(peer->sim, 5 * SECOND);
    ck_assert(engine_find_job(engine, 1));
    ck_assert(restore_finish(engine, 0));
    sim_settle(peer->sim);
    tell(peer, "peek 1", "NOT_FOUND");
}

TEST(restoring_many_patterns_visits_each_tube_once)
{
    enum { COUNT = 300 };
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);

    for (int i = 0; i < COUNT; i++) {
        ck_assert(try_to_pause(engine, test_format("t%d.a", i), SECOND, SECOND));
        ck_assert(try_to_set(engine, test_format("t%d.*", i), (i + 1) * SECOND, false));
    }
    ck_assert(restore_finish(engine, 0));
    ck_assert_uint_lt(engine->work, 10 * COUNT);
    ck_assert_uint_eq(policy_of(tube_find(engine, text_of("t7.a")))->values[POLICY_TTL],
                      8 * SECOND);
}

TEST(a_standby_indexes_in_slices_and_starts_again_when_a_rule_changes)
{
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);

    for (uint64_t id = 2; id <= 6 * ENGINE_SLICE; id += 2)
        restore(engine, id, (struct job_status){.state = JOB_READY});
    ck_assert(try_to_set(engine, "t", SECOND, false));
    engine_tick(engine);
    const struct policy *policy = tube_find(engine, tube)->policy;
    ck_assert(policy->by_age.count > 0 && policy->by_age.count <= ENGINE_SLICE);

    ck_assert(try_to_set(engine, "*", 0, true));
    sim_settle(peer->sim);
    ck_assert_uint_eq(engine_next_tick(engine), NEVER);
    ck_assert_uint_eq(policy->by_age.count, 3 * ENGINE_SLICE);
    ck_assert_uint_eq(policy->by_body.count, 1);
}

TEST(a_standby_that_is_refused_memory_for_an_index_rests_and_then_goes_on)
{
    struct engine *engine = passive_engine(first_peer());

    restore(engine, 2, (struct job_status){.state = JOB_READY});
    ck_assert(try_to_set(engine, "t", SECOND, false));
    faults_start(engine->memory, 0, 1);
    engine_tick(engine);
    ck_assert(faults_stop());
    ck_assert_uint_gt(engine_next_tick(engine), engine->now);

    engine->now = engine_next_tick(engine);
    engine_tick(engine);
    ck_assert_uint_eq(engine_next_tick(engine), NEVER);
    ck_assert_uint_eq(tube_find(engine, tube)->policy->by_age.count, 1);
}

static void apply_any_record(struct engine *engine, struct rng *rng)
{
    static const char *const names[] = {"t", "t/a", "t/b", "t/a/b", "u", "t/*", "t*", "*"};
    enum { TUBES = 5 };
    struct stored_job job = job_of(engine, 1 + rng_below(rng, 5 * ENGINE_SLICE),
                                   (struct job_status){.state = rng_below(rng, JOB_STATE_COUNT),
                                                       .deadline = engine->now + 600 * SECOND});
    struct stored_policy policy = {0};

    job.tube = text_of(names[rng_below(rng, TUBES)]);
    job.body = (struct text){(const char *)&job.id, sizeof job.id};
    if (rng_one_in(rng, 200)) {
        policy.settings.values[POLICY_TTL] = rng_below(rng, 3) * 600 * SECOND;
        policy.settings.values[POLICY_UNIQUE] = rng_below(rng, 2);
        policy.settings.values[POLICY_LANES] = rng_below(rng, 2);
        ck_assert(restore_policy(engine, text_of(names[rng_below(rng, ROWS(names))]), &policy));
    } else if (rng_one_in(rng, 5)) {
        restore_deletion(engine, job.id);
    } else if (!(rng_one_in(rng, 3) ? restore_status(engine, &job) : restore_job(engine, &job))) {
        ck_abort_msg("a job was not restored");
    }
}

TEST_EACH(a_standby_can_take_over_at_any_moment_of_a_pass, 6)
{
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);
    struct rng rng = {_i};

    for (int i = 0; i < 15 * ENGINE_SLICE; i++) {
        apply_any_record(engine, &rng);
        if (rng_one_in(&rng, 100))
            engine_tick(engine);
    }
    ck_assert(restore_finish(engine, 0));
    sim_settle(peer->sim);
    invariants_check_settled(peer->sim);

    list_for_each (link, &engine->tubes) {
        const struct tube *each = container_of(link, struct tube, link);
        const uint64_t *values = policy_of(each)->values, *in_state = each->counts.in_state;
        uint64_t waiting = in_state[JOB_READY] + in_state[JOB_DELAYED];
        if (!each->policy)
            continue;
        ck_assert_uint_eq(each->policy->by_age.count, values[POLICY_TTL] ? waiting : 0);
        ck_assert_uint_eq(each->policy->by_body.count, values[POLICY_UNIQUE] ? waiting : 0);
    }
}

TEST_EACH(a_policy_that_was_cleared_leaves_nothing_behind, 2)
{
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);

    ck_assert(try_to_set(engine, "t", SECOND, false));
    restore(engine, 1, (struct job_status){.state = JOB_READY});
    ck_assert(try_to_set(engine, "t", 0, false));
    if (_i == 1)
        restore_deletion(engine, 1);
    ck_assert(restore_finish(engine, 0));
    tell(peer, "delete 1\r\nstats-tube t", _i ? "NOT_FOUND\r\nNOT_FOUND" : "DELETED\r\nNOT_FOUND");
}

TEST(a_restored_pause_keeps_its_empty_tube_until_it_ends)
{
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);

    ck_assert(try_to_pause(engine, "t", 9 * SECOND, 9 * SECOND));
    ck_assert(try_to_pause(engine, "t", 600 * SECOND, 5 * SECOND));
    ck_assert(try_to_pause(engine, "over", SECOND, 0));
    ck_assert(restore_finish(engine, 0));
    shows(peer, "stats-tube t", "pause: 600\npause-time-left: 4");
    tell(peer, "stats-tube over", "NOT_FOUND");
    sim_wait(peer->sim, 5 * SECOND);
    tell(peer, "stats-tube t", "NOT_FOUND");
}

TEST(the_last_word_on_a_remembered_key_counts)
{
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);

    ck_assert(restore_key(engine, tube, text_of("k"), 3, engine->now + 9 * SECOND));
    ck_assert(restore_key(engine, tube, text_of("k"), 4, engine->now + SECOND));
    ck_assert(restore_finish(engine, 5));
    tell(peer, "use t\r\nput 0 0 60 0 idp:k\r\n", "USING t\r\nINSERTED 4 DELETED");
    sim_wait(peer->sim, SECOND);
    tell(peer, "put 0 0 60 0 idp:k\r\n", "INSERTED 5");
}

TEST(a_restored_deletion_does_not_start_its_key_anew)
{
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);

    restore(engine, 1, (struct job_status){.state = JOB_READY});
    restore_deletion(engine, 1);
    ck_assert(restore_finish(engine, 0));
    tell(peer, "use t\r\nput 0 0 60 0 idp:own\r\n", "USING t\r\nINSERTED 2");
}

/* Job 2 was reserved under `max-reserved 1` with this long to go, and job 4 is ready behind it. */
static struct peer *peer_after_restart(nanos left)
{
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);
    struct stored_policy one = {.settings.values[POLICY_MAX_RESERVED] = 1};

    ck_assert(restore_policy(engine, tube, &one));
    restore(engine, 2,
            (struct job_status){
                .state = JOB_RESERVED, .deadline = engine->now + left, .counts[JOB_RESERVES] = 1});
    restore(engine, 4, (struct job_status){.state = JOB_READY});
    ck_assert(restore_finish(engine, 0));
    tell(peer, "watch t", "WATCHING 2");
    return peer;
}

TEST_EACH(a_kept_reservation_lasts_its_ttr_or_a_minute_and_then_does_not_count, 2)
{
    struct peer *peer = peer_after_restart(_i ? 500 * SECOND : 7 * SECOND);

    shows(peer, "describe-job 2", "connection: 0");
    tell(peer, "reserve", "");
    hear_after(peer, _i ? 60 * SECOND : 7 * SECOND, "RESERVED 2 1\r\na");
    shows(peer, "describe-job 2", "reserves: 1\ntimeouts: 0");
    shows(peer, "describe-job 2", "attempts: 0\ncrashes: 0");
}

TEST(a_client_can_leave_its_jobs_unclaimed)
{
    struct peer *lost = first_peer(), *worker = another_peer(lost);
    sim_wait(lost->sim, 1000 * SECOND);
    answer_to(lost, "put 0 0 600 0\r\n\r\nput 0 0 600 0\r\n\r\nreserve-batch 2");
    client_leave_jobs(lost->sim->engine, lost->session.client);
    session_close(&lost->session);
    tell(worker, "delete 1\r\nreserve", "DELETED");
    hear_after(worker, 60 * SECOND, "RESERVED 2 0\r\n");
    shows(worker, "describe-job 2", "attempts: 0\ncrashes: 0");
}

static const struct {
    const char *command, *reply;
    bool takes_over;
} claims[] = {
    {"delete 2", "DELETED", false},
    {"release 2 0 0", "RELEASED", false},
    {"bury 2 0", "BURIED", false},
    {"touch 2", "TOUCHED", true},
    {"reserve-job 2", "RESERVED 2 1\r\na", true},
};

TEST_EACH(any_connection_may_claim_a_kept_reservation, ROWS(claims))
{
    struct peer *peer = peer_after_restart(500 * SECOND), *other = another_peer(peer);

    tell(peer, claims[_i].command, claims[_i].reply);
    tell(other, "touch 2", "NOT_FOUND");
    if (!claims[_i].takes_over)
        return;
    sim_wait(peer->sim, 599 * SECOND);
    shows(other, "stats-job 2", "state: reserved");
    shows(other, "stats-job 2", "reserves: 1");
}

/* Compaction can leave a waiting job's record before those of its group's members. */
TEST_EACH(a_job_waits_for_its_group_whatever_the_order_of_their_records, 2)
{
    struct peer *peer = first_peer();
    struct engine *engine = passive_engine(peer);
    struct job_status waiting = {
        .state = JOB_DELAYED, .deadline = engine->now, .waits_for_group = true};
    struct stored_job waiter = job_of(engine, 4, waiting),
                      member = job_of(engine, 6, (struct job_status){0});

    waiter.tags = (struct tag_names){.after = TEXT("g"), .after_id = 2};
    /* In the second round that group has ended, and this is a later one of the same name. */
    member.tags = (struct tag_names){.group = TEXT("g"), .group_id = _i ? 6 : 2};
    ck_assert(restore_job(engine, &waiter) && restore_job(engine, &member));
    ck_assert(restore_finish(engine, 0));
    sim_settle(peer->sim);
    assert_contains(answer_to(peer, "stats-job 4"), _i ? "state: ready" : "state: delayed");
}

static bool replay(struct engine *engine)
{
    struct job_status ready = {.state = JOB_READY}, buried = {.state = JOB_BURIED, .burial = 1};
    struct stored_job moved = job_of(engine, 1, buried);

    moved.tube = text_of("moved");
    moved.note = text_of("why");
    moved.status.origin = tube;
    return try_to_restore(engine, 2, ready) && try_to_restore(engine, 1, ready) &&
           try_to_restore(engine, 4, buried) && restore_status(engine, &moved) &&
           try_to_set(engine, "t", 0, true) && try_to_set(engine, "u*", 0, true) &&
           try_to_pause(engine, "paused", SECOND, SECOND) &&
           restore_key(engine, tube, text_of("k"), 3, engine->now + SECOND) &&
           restore_finish(engine, 5);
}

TEST(a_restore_that_runs_out_of_memory_says_so_or_is_whole)
{
    for (int successes = 0, has_struck = true; has_struck; successes++) {
        struct peer *peer = first_peer();
        faults_start(&peer->sim->memory, successes, 1);
        bool is_restored = replay(passive_engine(peer));
        has_struck = faults_stop();
        ck_assert(is_restored || has_struck);
        if (!is_restored) {
            ck_assert(restore_finish(peer->sim->engine, 0));
            continue;
        }
        tell(peer, "use t\r\nput 0 0 60 1\r\na", "USING t\r\nINSERTED 2");
        tell(peer, "put 0 0 60 0 idp:k\r\n", "INSERTED 3 DELETED");
        tell(peer, "use moved\r\nput 0 0 60 0 idp:own\r\n", "USING moved\r\nINSERTED 1 BURIED");
        shows(peer, "describe-job 1", "origin: t\nnote: \"why\"");
    }
}
