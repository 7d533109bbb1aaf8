/* Steps that several suites of the store share. */
#pragma once

#include "sim/machine.h"
#include "support/scope.h"
#include "support/test.h"

#define assert_starts(machine) ck_assert_msg(machine_start(machine), "no start: %.2000s", sim.said)

/* A running machine on a new disk. */
static inline struct machine *new_machine(nanos sync_interval, uint64_t file_size)
{
    static struct machine machine;
    sim_reset(1);
    machine = machine_new(sync_interval, file_size);
    assert_starts(&machine);
    return &machine;
}

static inline void settle(struct machine *machine)
{
    machine_idle(machine, 0);
    if (machine->journal->committed != machine->journal->appended)
        machine_idle(machine, 2 * MILLISECOND); /* a write may be waiting for more to share it */
    if (machine->has_failed || machine->journal->committed != machine->journal->appended)
        ck_abort_msg("not settled: %.2000s", sim.said);
}

static inline void restart(struct machine *machine)
{
    settle(machine);
    machine_kill(machine);
    assert_starts(machine);
}

static inline uint64_t jobs_in(const struct machine *machine)
{
    return state_counts_total(&machine->engine->counts);
}

static inline void reserve(struct machine *machine, uint64_t id)
{
    if (client_reserve_job(machine->engine, machine->clients[0], id, &(struct job *){0}))
        ck_abort_msg("cannot reserve job %d", (int)id);
}

static inline void delete_job(struct machine *machine, uint64_t id)
{
    if (client_delete(machine->engine, machine->clients[0], &id, 1) == 0)
        ck_abort_msg("cannot delete job %d", (int)id);
}

/* A turn, and a disk that keeps up with it. */
static inline void busy_turn(struct machine *machine)
{
    machine_pass_time(machine, MILLISECOND);
    machine_turn(machine);
    while (sim_run_thread())
        continue;
}

/* Puts the job with a key that outlives it. */
static inline enum result put_with_key(struct machine *machine, struct job *job, const char *key,
                                       nanos span)
{
    struct put_options options = {.key = text_of(key), .key_span = span};
    return client_put(machine->engine, machine->clients[0], job, &options,
                      &(struct put_outcome){0});
}

/* Refuses to start, with these words, and changes nothing. */
static inline void expect_refusal(struct machine *machine, const char *words)
{
    uint64_t before = sim_fingerprint();
    ck_assert_msg(!machine_start(machine), "started, though it should say '%s'", words);
    assert_contains(sim.said, words);
    ck_assert_uint_eq(sim_fingerprint(), before);
}

/* Starts, but is killed or loses power in the `operation`th change to the disk. False, and left
 * running, if a start takes fewer. */
static inline bool crash_in_start(struct machine *machine, uint64_t operation, bool cuts_power)
{
    sim.stop_at = sim.operations + operation;
    bool started = machine_start(machine);
    sim.stop_at = 0;
    ck_assert_msg(started || sim.is_stopped, "%.2000s", sim.said);
    if (!sim.is_stopped)
        return false;
    if (started)
        machine_kill(machine);
    if (cuts_power)
        sim_cut_power();
    return true;
}
