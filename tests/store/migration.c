/* A directory of format 1 becomes one of format 2. The crash simulator starts from one too. */
#include "base/codec.h"
#include "looks.h"
#include "steps.h"

static struct machine *with_format_1(void)
{
    static struct machine machine;
    sim_reset(1);
    sim_add_directory("tests/store/format-1");
    sim.capacity = sim_bytes_used();
    machine = machine_new(0, 4096);
    return &machine;
}

static void add_to_sum(void *context, struct thing thing)
{
    *(uint64_t *)context += thing.name + thing.look.facts + thing.look.passing + thing.look.until;
}

static uint64_t sum_of_all(const struct machine *machine)
{
    uint64_t sum = 0;
    look_at_all(machine, add_to_sum, &sum);
    return sum;
}

TEST_EACH(it_can_be_cut_short_anywhere_and_needs_no_room, 2)
{
    struct machine *machine = with_format_1();
    assert_starts(machine);
    ck_assert_uint_eq(jobs_in(machine), 6);
    uint64_t whole = sum_of_all(machine);
    ck_assert(machine_stop(machine));

    for (uint64_t trial = 10, crashed = true; crashed; trial++) {
        machine = with_format_1();
        sim.rng.state = trial;
        if ((crashed = crash_in_start(machine, trial / 10, _i)))
            assert_starts(machine);
        else
            ck_assert_uint_gt(trial / 10, 10);
        ck_assert_uint_eq(sum_of_all(machine), whole);

        for (uint64_t id = 7; id >= 2; id--)
            delete_job(machine, id);
        restart(machine);
        ck_assert_uint_eq(jobs_in(machine), 0);
        ck_assert(machine_stop(machine));
    }
}

TEST(compaction_replaces_the_old_segments)
{
    struct machine *machine = with_format_1();
    sim.capacity = UINT64_MAX;
    assert_starts(machine);
    uint64_t whole = sum_of_all(machine);
    while (sim_find("log.00000003")) {
        delete_job(machine, machine_put(machine, 500));
        busy_turn(machine);
    }
    restart(machine);
    ck_assert_uint_eq(sum_of_all(machine), whole);
    ck_assert(machine_stop(machine));
}

/* It reads `state` first. With a later version in both copies it changes nothing, even if it is
 * told to salvage. That has to be so before anything can be appended. */
TEST(release_2_0_finds_a_later_version_once_a_start_is_over)
{
    struct machine *machine = with_format_1();
    assert_starts(machine);
    machine_kill(machine);

    const char *manifest = sim_find("state")->durable.data;
    for (int copy = 0; copy < 2; copy++) {
        ck_assert_str_eq(manifest + 512 * copy, "beanstalkd log\n");
        ck_assert_uint_eq(get_u32(manifest + 512 * copy + 16), 2);
    }
}
