/* When the log syncs, and what waits for that. */
#include "engine/bulk.h"
#include "steps.h"

TEST(one_sync_covers_all_that_waits)
{
    struct machine *machine = new_machine(0, 1 << 20);
    uint64_t syncs = sim.log_syncs;
    for (int i = 0; i < 100; i++)
        machine_put(machine, 100);
    machine_turn(machine);
    ck_assert_uint_lt(machine->journal->committed, machine->journal->appended);
    ck_assert_uint_eq(machine->journal->committed_id, 0);

    settle(machine);
    ck_assert_uint_eq(machine->journal->committed_id, 100);
    ck_assert_uint_eq(sim.log_syncs - syncs, 1);
    machine_idle(machine, 60 * SECOND);
    ck_assert_uint_eq(sim.log_syncs - syncs, 1);
    ck_assert_uint_eq(store_next_turn(machine->store), NEVER);
    ck_assert(machine_stop(machine));
}

TEST(a_plain_reservation_writes_nothing)
{
    struct machine *machine = new_machine(0, 4096);
    machine_put(machine, 100);
    machine_idle(machine, 2 * SECOND);
    uint64_t operations = sim.operations;

    reserve(machine, 1);
    machine_idle(machine, 2 * SECOND);
    ck_assert_uint_eq(sim.operations, operations);
    ck_assert(machine_stop(machine));
}

TEST(without_syncs_ids_still_never_come_back)
{
    struct machine *machine = new_machine(NEVER, 1 << 16);
    uint64_t syncs = sim.log_syncs;
    for (int i = 0; i < 5; i++) {
        machine->engine->next_id += 700000; /* as puts that were cancelled do */
        machine_put(machine, 100);
        settle(machine);
    }
    ck_assert_uint_eq(sim.log_syncs, syncs);

    uint64_t shown = machine->journal->committed_id;
    machine_kill(machine);
    sim_set_bytes(sim_find("log."), 0, "", 0);
    sim_cut_power();
    assert_starts(machine);
    ck_assert_uint_gt(machine->engine->next_id, shown);
    ck_assert(machine_stop(machine));
}

TEST(a_slow_disk_makes_clients_wait)
{
    struct machine *machine = new_machine(0, 1 << 20);
    while (!machine->journal->congested) {
        ck_assert_uint_lt(machine_put(machine, 10000), 1000);
        machine_turn(machine);
    }
    settle(machine);
    ck_assert(!machine->journal->congested);
    ck_assert(machine_stop(machine));
}

TEST(a_wall_clock_that_was_set_back_makes_nothing_last_longer_than_it_should)
{
    struct machine *machine = new_machine(0, 4096);
    struct job *delayed = machine_new_job(machine, 10), *keyed = machine_new_job(machine, 10);
    delayed->delay = SECOND;
    put_with_key(machine, delayed, "", 0);
    put_with_key(machine, keyed, "key", SECOND);
    delete_job(machine, 2);
    engine_pause(machine->engine, machine->engine->default_tube, SECOND);
    ck_assert(machine_stop(machine));

    machine->wall = SECOND;
    assert_starts(machine);
    const struct engine *engine = machine->engine;
    ck_assert_uint_eq(engine_find_job(engine, 1)->created, engine->now);
    ck_assert_uint_eq(job_deadline(engine_find_job(engine, 1)), engine->now + SECOND);
    ck_assert_uint_eq(heap_top_key(&engine->key_expiry), engine->now + SECOND);
    ck_assert_uint_eq(engine->default_tube->paused_until, engine->now + SECOND);
    ck_assert(machine_stop(machine));
}

static const nanos modes[] = {0, 50 * MILLISECOND, NEVER};

/* Forward and back. The time for which the server is down still counts. */
TEST_EACH(a_step_of_the_wall_clock_while_it_runs_has_no_effect, 2 * ROWS(modes))
{
    struct machine *machine = new_machine(modes[_i / 2], 4096);
    for (int i = 0; i < 2; i++) {
        struct job *job = machine_new_job(machine, 10);
        job->delay = 600 * SECOND;
        put_with_key(machine, job, "", 0);
        settle(machine);
        machine->wall += (_i % 2 ? -7200 : 7200) * SECOND;
        settle(machine);
    }
    machine_kill(machine);
    machine_pass_time(machine, 100 * SECOND);

    assert_starts(machine);
    for (int id = 1; id <= 2; id++) {
        const struct job *job = engine_find_job(machine->engine, id);
        ck_assert_uint_eq(job->created, machine->engine->now - 100 * SECOND);
        ck_assert_uint_eq(job_deadline(job), machine->engine->now + 500 * SECOND);
    }
    ck_assert(machine_stop(machine));
}

TEST(a_machine_that_always_boots_in_1970_keeps_its_delays)
{
    struct machine *machine = new_machine(0, 4096);
    struct job *job = machine_new_job(machine, 10);
    job->delay = 600 * SECOND;
    put_with_key(machine, job, "", 0);

    for (nanos boots = 1; boots < 20; boots++) {
        machine->wall = 1800000000 * SECOND;
        machine_idle(machine, SECOND);
        ck_assert(machine_stop(machine));
        machine->wall = SECOND;
        assert_starts(machine);
        ck_assert_uint_eq(job_deadline(engine_find_job(machine->engine, 1)) - machine->engine->now,
                          (600 - boots) * SECOND);
    }
    ck_assert(machine_stop(machine));
}
