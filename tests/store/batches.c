/* A batch comes back whole or not at all, however many segments it spans. */
#include "record/record.h"
#include "steps.h"

enum { FILE_SIZE = 4096, JOBS = 1500 };

TEST(a_crash_never_leaves_part_of_a_batch)
{
    int kept = 0, lost = 0;
    for (uint64_t trial = 0; trial < 120; trial++) {
        struct machine *machine = new_machine(0, FILE_SIZE);
        for (int i = 0; i < JOBS; i++)
            machine_put(machine, 0);
        settle(machine);

        for (int id = 1; id <= JOBS; id++)
            delete_job(machine, id);
        sim.rng.state = trial;
        sim.stop_at = sim.operations + 1 + trial / 6;
        machine_idle(machine, 0);
        machine_kill(machine);
        if (trial % 2)
            sim_cut_power();

        assert_starts(machine);
        machine_put(machine, 0); /* follows what is left of the batch */
        restart(machine);
        kept += jobs_in(machine) == 1;
        lost += jobs_in(machine) == JOBS + 1;
        ck_assert(machine_stop(machine));
    }
    ck_assert(kept > 0 && lost > 0);
    ck_assert_int_eq(kept + lost, 120);
}

/* Appends a batch of job 1's deletion and then these bytes, and kills the machine. */
static struct machine *killed_after_appending(struct text bytes)
{
    struct machine *machine = new_machine(0, FILE_SIZE);
    char deletion[RECORD_DELETE_MAX];
    machine_put(machine, 10);
    settle(machine);
    machine->log->methods->append(
        machine->log, (struct text){deletion, record_write_delete(deletion, 1) - deletion}, bytes);
    settle(machine);
    machine_kill(machine);
    return machine;
}

TEST(salvage_applies_none_of_a_batch_that_ends_in_nonsense)
{
    struct machine *machine = killed_after_appending(text_of("\xff"));
    expect_refusal(machine, "is damaged at offset");
    machine->config.salvage = true;
    assert_starts(machine);
    ck_assert(machine_has_job(machine, 1));
    ck_assert(machine_stop(machine));
}

/* A record of an even type that no release has yet, with no fields and no body. */
TEST_EACH(a_later_release_s_record_is_not_taken_for_damage, 2)
{
    struct machine *machine = killed_after_appending((struct text){"\x7e\0", 3});
    machine->config.salvage = _i;
    expect_refusal(machine, "records of a later release");
}

TEST(a_large_body_is_pinned_and_not_copied)
{
    enum { BODY = 4 << 20 };
    struct machine *machine = new_machine(0, 2 * BODY);
    size_t before = machine->engine->memory->used;
    delete_job(machine, machine_put(machine, BODY));
    ck_assert_uint_gt(machine->engine->memory->used - before, BODY);
    ck_assert_uint_lt(machine->engine->memory->used - before, BODY + BODY / 4);
    settle(machine);
    ck_assert_uint_lt(machine->engine->memory->used - before, BODY / 4);
    ck_assert(machine_stop(machine));
}
