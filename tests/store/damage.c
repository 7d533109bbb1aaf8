/* Damage to what was synced is refused, and --salvage keeps the rest. */
#include "steps.h"

enum { JOBS = 90, BODY = 100, FILE_SIZE = 4096 };

/* Jobs 1 to JOBS in three files and a bit, left by a kill. */
static struct machine *killed_after_puts(nanos sync_interval)
{
    struct machine *machine = new_machine(sync_interval, FILE_SIZE);
    for (int i = 0; i < JOBS; i++)
        machine_put(machine, BODY);
    settle(machine);
    machine_kill(machine);
    return machine;
}

static struct machine *killed_with_jobs(void)
{
    return killed_after_puts(0);
}

static int count_intact_jobs(const struct machine *machine)
{
    int count = 0;
    for (int id = 1; id <= JOBS; id++)
        count += machine_has_job(machine, id);
    ck_assert_int_eq(count, jobs_in(machine));
    return count;
}

/* Returns how many jobs are left. */
static int salvage(struct machine *machine)
{
    machine->config.salvage = true;
    assert_starts(machine);
    const char *report = test_format("%s", sim.said);
    int count = count_intact_jobs(machine);
    ck_assert_uint_gt(machine->engine->next_id, JOBS);

    machine->config.salvage = false;
    restart(machine);
    ck_assert_str_eq(sim.said, "");
    ck_assert_int_eq(count_intact_jobs(machine), count);
    ck_assert(machine_stop(machine));
    strncat(sim.said, report, sizeof sim.said - 1);
    return count;
}

static size_t used_length(const struct sim_file *file)
{
    size_t length = file->cached.size;
    while (length > 0 && file->cached.data[length - 1] == 0)
        length--;
    return length;
}

static const char *const flipped_files[] = {"log.00000001", "log.00000002", "log.00000004"};

TEST_EACH(any_flipped_byte_costs_at_most_one_job, ROWS(flipped_files))
{
    killed_with_jobs();
    size_t length = used_length(sim_find(flipped_files[_i]));
    ck_assert_uint_gt(length, 2 * BODY);

    /* Every byte of the first and last records, and some between. */
    for (size_t at = 0; at < length; at += at < 200 || at + 200 > length ? 1 : 29) {
        struct machine *machine = killed_with_jobs();
        struct sim_file *file = sim_find(flipped_files[_i]);
        const char *name = test_format("%s", file->name);
        sim_flip(file, at);

        expect_refusal(machine, test_format("DIR/%s is damaged at offset ", name));
        assert_contains(sim.said, "--salvage");
        ck_assert_int_ge(salvage(machine), JOBS - 1);
        assert_contains(sim.said, "salvage: dropped ");
        ck_assert_ptr_eq(sim_find(test_format("damaged.%s", name)), file);
    }
}

/* Only a machine that has restarted can have torn a write. */
TEST_EACH(a_log_that_is_never_synced_is_not_trimmed_after_a_mere_kill, 2 * ROWS(flipped_files))
{
    struct machine *machine = killed_after_puts(NEVER);
    sim_flip(sim_find(flipped_files[_i / 2]), _i % 2 * BODY);
    expect_refusal(machine, "is damaged at offset");
    ck_assert_int_ge(salvage(machine), JOBS - 1);
}

TEST(salvage_names_the_job_that_it_drops)
{
    struct machine *machine = killed_with_jobs();
    sim_flip(sim_find("log."), 2 * BODY + 50);
    expect_refusal(machine, "is damaged at offset 155;");
    ck_assert_int_eq(salvage(machine), JOBS - 1);
    assert_contains(sim.said, "dropped 140 damaged bytes at offset 155 of DIR/log.00000001.");
    assert_contains(sim.said, "with job 2\n");
}

TEST_EACH(a_missing_file_is_noticed, 4)
{
    struct machine *machine = killed_with_jobs();
    sim_find(test_format("log.0000000%d", _i + 1))->name[0] = '\0';
    expect_refusal(machine, test_format("log file number %d is missing", _i + 1));
    ck_assert_int_ge(salvage(machine), JOBS - FILE_SIZE / BODY);
    assert_contains(sim.said, test_format("1 log file(s) from number %d are missing", _i + 1));
}

TEST_EACH(a_shortened_file_is_noticed, ROWS(flipped_files))
{
    struct machine *machine = killed_with_jobs();
    struct sim_file *file = sim_find(flipped_files[_i]);
    sim_set_bytes(file, used_length(file) - 1, "", 0);
    expect_refusal(machine, test_format("%s is damaged", file->name));
    ck_assert_int_eq(salvage(machine), JOBS - 1);
}

TEST(an_unreadable_block_costs_only_its_jobs)
{
    struct machine *machine = new_machine(0, 8 * FILE_SIZE);
    for (int i = 0; i < JOBS; i++)
        machine_put(machine, BODY);
    ck_assert(machine_stop(machine));
    sim_find("log.")->bad_offset = 5000;

    expect_refusal(machine, test_format("%s; start once with --salvage", strerror(EIO)));
    int count = salvage(machine);
    ck_assert_int_lt(count, JOBS);
    ck_assert_int_ge(count, JOBS - 4096 / BODY);
}

TEST(one_flipped_byte_in_the_manifest_loses_nothing)
{
    for (size_t at = 0; at < 1536; at += at % 512 < 112 ? 1 : 512 - 112) {
        struct machine *machine = killed_with_jobs();
        sim_flip(sim_find("state"), at);
        ck_assert_int_eq(salvage(machine), JOBS);
    }
}

TEST_EACH(a_lost_manifest_is_refused_until_salvaged, 2)
{
    struct machine *machine = killed_with_jobs();
    if (_i == 0)
        sim_find("state")->name[0] = '\0';
    else
        sim_set_bytes(sim_find("state"), 0, "", 0);
    expect_refusal(machine, _i == 0 ? "DIR/state is missing" : "DIR/state is damaged");
    ck_assert_int_eq(salvage(machine), JOBS);
}

TEST_EACH(a_later_format_is_left_alone, 2)
{
    struct machine *machine = killed_with_jobs();
    sim_set_bytes(sim_find("state"), 16, "\3", 1);
    sim_set_bytes(sim_find("state"), 512 + 16, "\3", 1);
    machine->config.salvage = _i;
    expect_refusal(machine, "format version 3");
}

TEST(a_torn_tail_is_trimmed_and_never_comes_back)
{
    struct machine *machine = new_machine(SECOND, FILE_SIZE);
    machine_put(machine, BODY);
    machine_idle(machine, SECOND);
    for (int i = 0; i < 3; i++)
        machine_put(machine, BODY);
    settle(machine);
    machine_kill(machine);
    sim_flip(sim_find("log."), 2 * BODY + 50);

    assert_starts(machine);
    assert_contains(sim.said, "dropped 3 write(s) that had not been synced");
    ck_assert_uint_gt(machine_put(machine, BODY - 2), 4); /* as long a record as job 2 had */
    restart(machine);
    ck_assert_uint_eq(jobs_in(machine), 2);
    ck_assert(machine_stop(machine));
}

TEST(a_salvage_that_finds_no_room_leaves_no_half_copy)
{
    struct machine *machine = killed_with_jobs();
    sim_flip(sim_find("log."), BODY);
    uint64_t logs = sim_count("log.");
    sim.capacity = (logs + 3) * FILE_SIZE;
    while (sim_find("spare."))
        sim_find("spare.")->name[0] = '\0';

    machine->config.salvage = true;
    ck_assert(!machine_start(machine));
    assert_contains(sim.said, "it needs about 1 MB");
    ck_assert_int_eq(sim_count("log.") + sim_count("spare."), logs);
    sim.capacity = (2 * logs + 3) * FILE_SIZE;
    ck_assert_int_eq(salvage(machine), JOBS - 1);
}

/* The damaged file holds the deletion of a job from the file before. */
TEST_EACH(salvage_can_be_cut_short_anywhere, 2)
{
    for (uint64_t operation = 1;; operation++) {
        struct machine *machine = killed_with_jobs();
        assert_starts(machine);
        delete_job(machine, 1);
        ck_assert(machine_stop(machine));
        sim_flip(sim_find("log.00000004"), BODY);
        sim.rng.state = operation;

        machine->config.salvage = true;
        if (!crash_in_start(machine, operation, _i)) {
            ck_assert_uint_gt(operation, 20);
            ck_assert(machine_stop(machine));
            return;
        }
        ck_assert_int_eq(salvage(machine), JOBS - 2);
        ck_assert_int_eq(sim_count("damaged.log.00000004"), 1);
    }
}

/* Frames of every size, so that they end before, at and beyond the end of what is read at once. */
TEST_EACH(a_long_segment_is_read_whole_and_checked_throughout, 3)
{
    enum { PUTS = 400 };
    struct machine *machine = new_machine(0, 8 << 20);
    for (int id = 1; id <= PUTS; id++)
        machine_put(machine, id % 100 == 0 ? 600000 : rng_below(&sim.rng, 12000));
    restart(machine);
    for (int id = 1; id <= PUTS; id++)
        ck_assert(machine_has_job(machine, id));
    size_t middle = machine->log->end.bytes / 4 * (_i + 1);
    ck_assert(machine_stop(machine));

    sim_find("log.")->bad_offset = middle;
    expect_refusal(machine, "cannot read");
    sim_find("log.")->bad_offset = 0;
    sim_flip(sim_find("log."), middle);
    expect_refusal(machine, "is damaged at offset");
}
