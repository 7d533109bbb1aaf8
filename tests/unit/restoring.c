/* Rebuilding an engine, in the orders in which a log can tell its story. */
#include "engine/restore.h"
#include "harness/dialogue.h"
#include "harness/faults.h"

static const struct text tube = TEXT("t");

/* A job with an odd id has a key, which is meant to outlast it. */
static bool try_to_restore(struct engine *engine, uint64_t id, struct job_status status)
{
    struct job *job = job_new(engine, 1);
    if (!job)
        return false;
    job->id = id;
    job->ttr = 60;
    job->body[0] = 'a';
    status.arrived = job->created;
    if (id % 2 == 0 || key_attach(engine, job, tube, text_of("own"), 60 * SECOND))
        return restore_job(engine, job, tube, &status);
    job_free(engine, job);
    return false;
}

static void restore(struct engine *engine, uint64_t id, struct job_status status)
{
    ck_assert(try_to_restore(engine, id, status));
}

static void set(struct engine *engine, enum policy_key key, uint64_t value)
{
    ck_assert(restore_policy(engine, tube, (struct policy_setting){.key = key, .value = value}));
}

TEST(jobs_come_back_in_their_states_and_order)
{
    struct peer *peer = first_peer();
    struct engine *engine = peer->sim->engine;

    restore(engine, 1, (struct job_status){.state = JOB_BURIED, .burial = 9});
    restore(engine, 2, (struct job_status){.state = JOB_READY});
    restore(engine, 2, (struct job_status){.state = JOB_BURIED, .burial = 4});
    restore(engine, 3, (struct job_status){.state = JOB_RESERVED, .counts.reserves = 5});
    restore(engine, 4, (struct job_status){.state = JOB_DELAYED, .deadline = engine->now});
    restore(engine, 5, (struct job_status){.state = JOB_DELAYED, .deadline = engine->now + SECOND});
    ck_assert(restore_finish(engine, 70));

    shows(peer, "stats-job 3", "reserves: 5");
    tell(peer, "use t\r\nwatch t\r\npeek-buried", "USING t\r\nWATCHING 2\r\nFOUND 2 1\r\na");
    reserve_many(peer, 2);
    tell(peer, "put 0 9 60 0\r\n\r\nreserve", "INSERTED 70");
    hear_after(peer, SECOND, "RESERVED 5 1\r\na");
}

TEST(a_policy_applies_to_jobs_restored_before_it)
{
    struct peer *peer = first_peer();
    struct engine *engine = peer->sim->engine;

    restore(engine, 1, (struct job_status){.state = JOB_READY});
    set(engine, POLICY_UNIQUE, 1);
    set(engine, POLICY_TTL, SECOND);
    ck_assert(restore_finish(engine, 0));
    tell(peer, "use t\r\nput 0 0 60 1\r\na", "USING t\r\nINSERTED 1");
    sim_wait(peer->sim, SECOND);
    tell(peer, "peek 1", "NOT_FOUND");
}

TEST_EACH(a_policy_that_was_cleared_leaves_nothing_behind, 2)
{
    struct peer *peer = first_peer();
    struct engine *engine = peer->sim->engine;

    set(engine, POLICY_TTL, SECOND);
    restore(engine, 1, (struct job_status){.state = JOB_READY});
    set(engine, POLICY_TTL, 0);
    if (_i == 1)
        restore_deletion(engine, engine_find_job(engine, 1));
    ck_assert(restore_finish(engine, 0));
    tell(peer, "delete 1\r\nstats-tube t", _i ? "NOT_FOUND\r\nNOT_FOUND" : "DELETED\r\nNOT_FOUND");
}

TEST(a_restored_pause_keeps_its_empty_tube_until_it_ends)
{
    struct peer *peer = first_peer();
    struct engine *engine = peer->sim->engine;

    ck_assert(restore_pause(engine, tube, 9 * SECOND, engine->now + 9 * SECOND));
    ck_assert(restore_pause(engine, tube, 600 * SECOND, engine->now + 5 * SECOND));
    ck_assert(restore_pause(engine, text_of("over"), SECOND, engine->now));
    shows(peer, "stats-tube t", "pause: 600\npause-time-left: 4");
    tell(peer, "stats-tube over", "NOT_FOUND");
    sim_wait(peer->sim, 5 * SECOND);
    tell(peer, "stats-tube t", "NOT_FOUND");
}

TEST(the_last_word_on_a_remembered_key_counts)
{
    struct peer *peer = first_peer();
    struct engine *engine = peer->sim->engine;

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
    struct engine *engine = peer->sim->engine;

    restore(engine, 1, (struct job_status){.state = JOB_READY});
    restore_deletion(engine, engine_find_job(engine, 1));
    ck_assert(restore_finish(engine, 0));
    tell(peer, "use t\r\nput 0 0 60 0 idp:own\r\n", "USING t\r\nINSERTED 2");
}

static bool replay(struct engine *engine)
{
    struct job_status ready = {.state = JOB_READY, .arrived = engine->now};
    struct job_status buried = {.state = JOB_BURIED, .arrived = engine->now, .burial = 1};
    struct policy_setting unique = {.key = POLICY_UNIQUE, .value = 1};

    return try_to_restore(engine, 2, ready) && try_to_restore(engine, 1, ready) &&
           try_to_restore(engine, 4, buried) &&
           restore_status(engine, engine_find_job(engine, 1), text_of("moved"), &buried) &&
           restore_policy(engine, tube, unique) && restore_policy(engine, text_of("u"), unique) &&
           restore_pause(engine, text_of("paused"), SECOND, engine->now + SECOND) &&
           restore_key(engine, tube, text_of("k"), 3, engine->now + SECOND) &&
           restore_finish(engine, 5);
}

TEST(a_restore_that_runs_out_of_memory_says_so_or_is_whole)
{
    for (int successes = 0, has_struck = true; has_struck; successes++) {
        struct peer *peer = first_peer();
        faults_start(&peer->sim->memory, successes, 1);
        bool is_restored = replay(peer->sim->engine);
        has_struck = faults_stop();
        ck_assert(is_restored || has_struck);
        if (!is_restored)
            continue;
        tell(peer, "use t\r\nput 0 0 60 1\r\na", "USING t\r\nINSERTED 2");
        tell(peer, "put 0 0 60 0 idp:k\r\n", "INSERTED 3 DELETED");
        tell(peer, "use moved\r\nput 0 0 60 0 idp:own\r\n", "USING moved\r\nINSERTED 1 BURIED");
    }
}
