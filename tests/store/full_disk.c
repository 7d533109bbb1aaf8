/* A full disk passes: whatever the sizes and the history, puts resume once the live data, with the
 * new job, takes under a third of the disk. */
#include "engine/bulk.h"
#include "steps.h"

#include <stdlib.h>

enum { DEFAULT_DISKS = 240, PARTS = 4, ROUNDS = 4 };

static const nanos intervals[] = {0, 50 * MILLISECOND, NEVER};

static uint32_t below(uint64_t bound)
{
    return rng_below(&sim.rng, (uint32_t)bound);
}

/* Any order of magnitude from `least` to `most` is as likely as another. */
static uint32_t any_size(uint64_t least, uint64_t most)
{
    while (most / 2 > least && below(3) > 0)
        most /= 2;
    return (uint32_t)least + below(most - least + 1);
}

/* As doc/storage.md counts it. */
static uint64_t live_data_of(const struct job *job)
{
    return job_text_size(job) + (job_key(job) ? 300 : 80);
}

static struct job *next_job(const struct machine *machine, const struct job *previous)
{
    return engine_find_job_from(machine->engine, previous ? previous->id + 1 : 0);
}

static uint64_t live_data(const struct machine *machine)
{
    uint64_t sum = 0;
    for (const struct job *job = NULL; (job = next_job(machine, job));)
        sum += live_data_of(job);
    return sum;
}

static struct job *any_job(const struct machine *machine)
{
    struct job *job = engine_find_job_from(machine->engine, below(machine->engine->next_id));
    return job ? job : next_job(machine, NULL);
}

static void choose_file_size(struct machine *machine)
{
    /* The server cannot see a quota coming, and so cannot make its files smaller in time. */
    machine->config.segment_size =
        any_size(4096, sim.has_quota ? sim.capacity / 8 : 2 * sim.capacity);
}

static void maybe_restart(struct machine *machine)
{
    if (below(3) > 0)
        return;
    if (below(2) == 0)
        choose_file_size(machine);
    restart(machine);
}

static void sometimes_turn(struct machine *machine)
{
    if (below(4) == 0)
        busy_turn(machine);
}

static void fill(struct machine *machine)
{
    uint32_t largest = any_size(16, sim.capacity / 3);
    bool has_keys = below(4) == 0;
    for (int refusals = 0; refusals < 10; sometimes_turn(machine)) {
        struct job *job = machine_new_job(machine, any_size(0, largest));
        const char *key = has_keys ? test_format("%d", (int)machine->engine->next_id) : "";
        refusals += put_with_key(machine, job, key, SECOND) != RESULT_OK;
    }
}

/* Releases and notes make jobs larger than they were put. */
static void change_jobs(struct machine *machine)
{
    static const char note[JOB_MAX_NOTE];
    size_t note_size = below(2) * any_size(1, JOB_MAX_NOTE);

    for (uint32_t count = any_size(0, 3000); count > 0 && jobs_in(machine) > 0; count--) {
        uint64_t id = any_job(machine)->id;
        if (client_reserve_job(machine->engine, machine->clients[0], id, &(struct job *){0}))
            continue;
        if (note_size > 0)
            client_annotate(machine->engine, machine->clients[0], id,
                            (struct text){note, note_size});
        client_release(machine->engine, machine->clients[0], id, 7, 1000 * SECOND);
        sometimes_turn(machine);
    }
}

/* The oldest jobs are the worst to keep, so they often are. */
static void delete_down_to(struct machine *machine, uint64_t goal)
{
    bool is_newest_first = below(2);
    uint64_t id = machine->engine->next_id;

    for (uint64_t live = live_data(machine); live > goal; sometimes_turn(machine)) {
        const struct job *job =
            is_newest_first ? engine_find_job(machine->engine, --id) : any_job(machine);
        if (job) {
            live -= live_data_of(job);
            delete_job(machine, job->id);
        }
    }
}

static void live_on_a_small_disk(uint64_t seed)
{
    sim_reset(seed);
    sim.capacity = any_size(64 * 1024, 1024 * 1024);
    sim.has_quota = below(4) == 0;
    struct machine machine = machine_new(intervals[below(ROWS(intervals))], 0);
    choose_file_size(&machine);
    assert_starts(&machine);

    for (int round = 0; round < ROUNDS; round++) {
        fill(&machine);
        maybe_restart(&machine);
        change_jobs(&machine);
        maybe_restart(&machine);

        uint64_t third = sim.capacity / 3 - 100;
        uint32_t size = any_size(0, third);
        delete_down_to(&machine, third - size);
        maybe_restart(&machine);

        /* A put that is refused may be what tells it that room is short. */
        machine_idle(&machine, 2 * SECOND);
        if (machine_put(&machine, size) > 0)
            continue;
        machine_idle(&machine, 2 * SECOND);
        ck_assert_msg(machine_put(&machine, size) > 0,
                      "seed %d: %u bytes are refused, with %d live, files of %d and a disk of %d",
                      (int)seed, size, (int)live_data(&machine), (int)machine.config.segment_size,
                      (int)sim.capacity);
    }
    settle(&machine);
    ck_assert(machine_stop(&machine));
}

TEST_EACH(puts_resume_below_a_third_of_the_disk, PARTS)
{
    const char *wanted = getenv("DISKS");
    for (long seed = _i; seed < (wanted ? strtol(wanted, NULL, 10) : DEFAULT_DISKS); seed += PARTS)
        live_on_a_small_disk(seed);
}

/* A hundredth of 100 MB, with the default -s and -z. What stays is at the start of the log. */
TEST_EACH(old_jobs_that_stay_do_not_keep_the_disk_full, 4)
{
    enum { FILE_SIZE = 104857, BODY = 655 };
    struct machine *machine = new_machine(0, FILE_SIZE);
    bool has_giant = _i / 2;
    sim.capacity = 1000000;
    for (int i = 0; i < (has_giant ? 1 : 160); i++)
        ck_assert_uint_ne(machine_put(machine, has_giant ? FILE_SIZE + BODY : BODY), 0);

    uint64_t first = machine->engine->next_id;
    while (machine_put(machine, BODY) > 0)
        busy_turn(machine);
    for (int i = 0; has_giant && i < 5000; i++, busy_turn(machine)) {
        reserve(machine, first);
        if (client_release(machine->engine, machine->clients[0], first, 0, 0) != RESULT_OK)
            break;
    }
    for (uint64_t id = first; id < machine->engine->next_id; id++) {
        if (engine_find_job(machine->engine, id))
            delete_job(machine, id);
    }
    if (_i % 2)
        restart(machine);

    machine_idle(machine, 2 * SECOND);
    ck_assert(machine->journal->would_take_put(machine->journal, BODY));
    ck_assert_uint_ne(machine_put(machine, BODY), 0);
    ck_assert(machine_stop(machine));
}

/* Another program takes the last byte, before a start or while the server runs. */
TEST_EACH(a_full_copy_on_write_disk_starts_and_drains, 2 * ROWS(intervals))
{
    enum { JOBS = 400 };
    struct machine *machine = new_machine(intervals[_i / 2], 16384);
    sim.is_copy_on_write = true;
    for (int i = 0; i < JOBS; i++)
        machine_put(machine, 200);
    machine_idle(machine, 2 * SECOND);
    sim.capacity = sim_bytes_used();
    if (_i % 2)
        restart(machine);

    for (uint64_t id = JOBS; id > 0; id--) {
        delete_job(machine, id);
        machine_idle(machine, SECOND);
        settle(machine);
    }
    ck_assert_uint_ne(machine_put(machine, 200), 0);
    restart(machine);
    ck_assert_uint_eq(jobs_in(machine), 1);
    ck_assert(machine_stop(machine));
}

TEST(asking_whether_a_put_would_be_taken_changes_nothing)
{
    struct machine *machine = new_machine(0, 4096);
    const struct journal *journal = machine->journal;
    settle(machine);
    uint64_t operations = sim.operations;
    ck_assert(journal->would_take_put(journal, 1 << 20));
    settle(machine);
    ck_assert_uint_eq(sim.operations, operations);

    sim.capacity = 20 * 4096;
    while (machine_put(machine, 100) > 0)
        busy_turn(machine);
    ck_assert(!journal->would_take_put(journal, 100));
    sim.capacity = UINT64_MAX;
    machine_idle(machine, 2 * SECOND);
    ck_assert(journal->would_take_put(journal, 100));
    ck_assert(machine_stop(machine));
}
