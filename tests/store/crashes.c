/* The crash simulator. One directory lives through many runs, each with its own settings and
 * faults, and each ended by a kill, a power cut, a failure or a clean stop at a random point. */
#include "../../src/store/store.h"
#include "model.h"
#include "support/scope.h"
#include "support/test.h"
#include "workload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CRASHES_PER_LIFE = 25, DEFAULT_CRASHES = 4000, PARTS = 4 };

#define SYNC_INTERVAL (40 * MILLISECOND)

struct life {
    struct machine machine;
    struct model model;
    uint32_t most_jobs;
    int crashes;
    enum promise promise;  /* what the next start must have kept */
    uint64_t next_id;      /* what it must go on with, or 0 if it may skip some */
    bool is_troubled;      /* this run has errors injected */
    const char *complaint; /* NULL while all is well */
};

static bool one_in(uint32_t odds)
{
    return rng_one_in(&sim.rng, odds);
}

static void observe(struct machine *machine)
{
    if (!sim.is_stopped)
        model_observe(&container_of(machine, struct life, machine)->model);
}

static bool is_running(const struct life *life)
{
    return !life->machine.has_failed && !sim.is_stopped && !life->complaint;
}

static void small_step(void *context)
{
    struct life *life = context;
    uint32_t choice = rng_below(&sim.rng, 20);
    if (!is_running(life))
        return;

    if (choice < 13) {
        workload_command(&life->machine, life->most_jobs);
    } else if (choice < 16) {
        machine_turn(&life->machine);
    } else if (choice < 19) {
        sim_run_thread();
    } else {
        machine_pass_time(&life->machine, rng_below(&sim.rng, one_in(5) ? 2000 : 30) * MILLISECOND);
    }
}

/* A sum that drifts would stop compaction, or the keeping of room, only much later. */
static bool is_usage_right(const struct store *store)
{
    const struct usage *usage = &store->usage;
    uint64_t live = 0, deletion_room = 0, growth = 0, copy_room = 0, jobs = 0;

    for (const struct segment_usage *segment = usage->oldest; segment; segment = segment->next) {
        list_for_each (link, &segment->items)
            live += container_of(link, struct item_usage, link)->weight;
        growth += segment->growth;
        copy_room = max(copy_room, segment->copy_room);
        jobs += segment->job_count;
    }
    for (const struct job *job = engine_find_job_from(store->engine, 0); job;
         job = engine_find_job_from(store->engine, job->id + 1), jobs--) {
        live += usage_job_weight(job);
        deletion_room += usage_deletion_room(job);
    }
    return live == usage->live && deletion_room == usage->deletion_room &&
           growth == usage->growth && copy_room == usage->copy_room && jobs == 0;
}

/* With no more traffic, every change must be committed at once and be synced in time. */
static void rest(struct life *life)
{
    struct machine *machine = &life->machine;
    sim.meanwhile = NULL;
    machine_idle(machine, 0);
    size_t acknowledged = life->model.acknowledged;
    machine_idle(machine, SYNC_INTERVAL);
    sim.meanwhile = small_step;
    if (!is_running(life) || life->is_troubled)
        return;

    if (machine->journal->committed != machine->journal->appended)
        life->complaint = "a change is not committed";
    if (!is_usage_right(machine->store))
        life->complaint = "the usage's sums have drifted";
    if (machine->config.sync_interval != NEVER)
        life->model.synced = latest(life->model.synced, acknowledged);
}

static void big_step(struct life *life)
{
    if (one_in(60)) {
        rest(life);
    } else if (one_in(700)) { /* another program fills the disk */
        sim.capacity = sim_bytes_used() + (one_in(2) ? 0 : rng_below(&sim.rng, 30000));
        life->model.may_drop = true;
    } else if (one_in(500)) {
        sim.capacity = UINT64_MAX;
    } else if (life->is_troubled && one_in(100)) { /* as if after a great many puts */
        life->machine.engine->next_id += rng_below(&sim.rng, 2000000);
    } else {
        small_step(life);
    }
}

static void choose_settings(struct life *life)
{
    static const nanos intervals[] = {0, 0, 0, SYNC_INTERVAL, SYNC_INTERVAL, NEVER};
    struct wal_config *config = &life->machine.config;

    config->sync_interval = intervals[rng_below(&sim.rng, ROWS(intervals))];
    config->salvage = one_in(10); /* with no damage, it must make no difference */
    if (one_in(5))
        config->segment_size = 4096 << rng_below(&sim.rng, 4);
    if (one_in(3))
        life->most_jobs = 2 + rng_below(&sim.rng, 80);

    life->is_troubled = one_in(5);
    sim.error_odds = life->is_troubled ? 20 + rng_below(&sim.rng, 200) : 0;
    sim.stop_at = one_in(4) ? 0 : sim.operations + 1 + rng_below(&sim.rng, one_in(6) ? 30 : 250);
    sim.has_failed_sync = false;
}

static void lose_unsynced(struct life *life)
{
    bool promises_nothing = life->machine.config.sync_interval == NEVER;
    life->promise = promises_nothing || !life->promise ? PROMISE_NONE : PROMISE_SYNCED;
    life->next_id = 0;
}

static void end_run(struct life *life, nanos sync_interval)
{
    struct machine *machine = &life->machine;
    bool cuts_power = one_in(2);

    machine->config.sync_interval = sync_interval;
    if (cuts_power || sim.has_failed_sync)
        lose_unsynced(life);
    if (cuts_power) {
        /* Room that was allocated but not synced is free again, and nobody else takes it first. */
        sim.capacity = latest(sim.capacity, sim_bytes_used());
        sim_cut_power();
    }
    machine_pass_time(machine, rng_below(&sim.rng, 3000) * MILLISECOND);
    life->crashes++;
}

static bool stop_cleanly(struct life *life)
{
    uint64_t next_id = life->machine.engine->next_id;
    size_t count = life->model.count;
    model_record_all(&life->model);
    if (!machine_stop(&life->machine)) {
        life->model.count = count;
        return false;
    }
    life->model.acknowledged = life->model.synced = life->model.count;
    life->next_id = next_id;
    if (one_in(2))
        sim_cut_power();
    return true;
}

static bool serve(struct life *life)
{
    struct machine *machine = &life->machine;
    sim.meanwhile = small_step;
    sim.context = life;
    for (uint32_t steps = rng_below(&sim.rng, 900); steps > 0 && is_running(life); steps--)
        big_step(life);

    if (is_running(life) && one_in(3))
        return stop_cleanly(life);
    if (is_running(life) && one_in(2)) {
        rest(life);
        if (is_running(life) && !life->is_troubled)
            life->next_id = machine->engine->next_id;
    }
    if (machine->has_failed && !sim.is_stopped && !life->is_troubled)
        life->complaint = "the store failed for no reason";
    machine_kill(machine);
    return false;
}

static void run_once(struct life *life)
{
    struct machine *machine = &life->machine;
    nanos earlier_interval = machine->config.sync_interval;
    choose_settings(life);

    if (!machine_start(machine)) {
        if (!sim.is_stopped && !life->is_troubled)
            life->complaint = "refused to start";
        life->next_id = 0;
        end_run(life, earlier_interval);
        return;
    }

    if (!model_check(&life->model, machine, life->promise))
        life->complaint = life->model.complaint;
    else if (life->next_id > 0 && machine->engine->next_id != life->next_id && !life->is_troubled)
        life->complaint = "skipped ids";
    model_attach(&life->model, machine);
    life->model.may_drop = life->is_troubled || sim.capacity != UINT64_MAX;
    life->promise = PROMISE_ACKNOWLEDGED;
    life->next_id = 0;

    if (!serve(life))
        end_run(life, machine->config.sync_interval);
}

/* NULL if no promise was broken. */
static const char *live(uint64_t seed, unsigned skipped_syncs)
{
    struct life life = {.machine = machine_new(0, 4096), .most_jobs = 30};
    life.machine.after_turn = observe;
    sim_reset(seed);
    sim.skipped_syncs = skipped_syncs;
    if (seed % 5 == 4) {
        sim_add_directory("tests/store/format-1");
        life.model.first_own_id = 9;
    }

    while (life.crashes < CRASHES_PER_LIFE && !life.complaint)
        run_once(&life);
    model_free(&life.model);
    return life.complaint ? test_format("seed %" PRIu64 ", crash %d: %s\n%.1500s", seed,
                                        life.crashes, life.complaint, sim.said)
                          : NULL;
}

TEST_EACH(keeps_what_was_acknowledged, PARTS)
{
    const char *wanted = getenv("CRASHES");
    long lives = (wanted ? strtol(wanted, NULL, 10) : DEFAULT_CRASHES) / CRASHES_PER_LIFE;

    for (long seed = _i; seed < lives; seed += PARTS) {
        const char *complaint = live(seed, 0);
        ck_assert_msg(!complaint, "%s", complaint);
    }
}

static const enum sim_sync syncs[] = {SYNC_LOG, SYNC_MANIFEST, SYNC_DIRECTORY};

TEST_EACH(fails_without_a_sync, ROWS(syncs))
{
    uint64_t seed = 0;
    while (seed < 20 && !live(seed, syncs[_i]))
        seed++;
    ck_assert_uint_lt(seed, 20);
}
