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
    ck_assert_uint_eq(machine->journal->committed, 0);
    ck_assert_uint_eq(machine->journal->committed_id, 0);

    settle(machine);
    ck_assert_uint_eq(machine->journal->committed_id, 100);
    ck_assert_uint_eq(sim.log_syncs - syncs, 1);
    machine_idle(machine, 60 * SECOND);
    ck_assert_uint_eq(sim.log_syncs - syncs, 1);
    ck_assert_uint_eq(store_next_turn(machine->store), NEVER);
    ck_assert(machine_stop(machine));
}

TEST(a_reservation_is_written_at_once_and_synced_later)
{
    struct machine *machine = new_machine(0, 4096);
    machine_put(machine, 100);
    settle(machine);
    uint64_t syncs = sim.log_syncs;

    reserve(machine, 1);
    settle(machine);
    ck_assert_uint_eq(sim.log_syncs, syncs);
    restart(machine);
    reserve(machine, 1);
    machine_idle(machine, SECOND);
    machine_kill(machine);
    ck_assert_ptr_null(sim_find("log.")->changes);

    assert_starts(machine);
    ck_assert_uint_eq(job_counts(engine_find_job(machine->engine, 1)).reserves, 2);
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
    key_attach(machine->engine, keyed, text_of("default"), text_of("key"), SECOND);
    client_put(machine->engine, machine->clients[0], delayed, &(struct put_outcome){0});
    client_put(machine->engine, machine->clients[0], keyed, &(struct put_outcome){0});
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
