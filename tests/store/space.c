/* How much disk the log takes, and what happens when there is no more. */
#include "../../src/engine/defrag.h"
#include "engine/bulk.h"
#include "steps.h"

enum { FILE_SIZE = 16384, FEW_FILES = 6 * FILE_SIZE, JOB_OVERHEAD = 60 };

static const nanos intervals[] = {0, 50 * MILLISECOND, NEVER};

static void expect_use_within(uint64_t live)
{
    if (sim_bytes_used() > 2 * live + FEW_FILES)
        ck_abort_msg("%d bytes for %d live", (int)sim_bytes_used(), (int)live);
}

TEST_EACH(stays_small_while_jobs_pass_a_backlog, ROWS(intervals))
{
    enum { BACKLOG = 1000, BODY = 400 };
    struct machine *machine = new_machine(intervals[_i], FILE_SIZE);
    for (int i = 0; i < BACKLOG; i++)
        machine_put(machine, BODY);

    for (int turn = 0; turn < 1000; turn++) {
        for (int i = 0; i < 5; i++)
            delete_job(machine, machine_put(machine, BODY));
        busy_turn(machine);
        expect_use_within(BACKLOG * (BODY + JOB_OVERHEAD));
    }
    ck_assert_uint_gt(machine->journal->stats.records_migrated, BACKLOG);
    restart(machine);
    for (int id = 1; id <= BACKLOG; id++)
        ck_assert(machine_has_job(machine, id));
    ck_assert(machine_stop(machine));
}

TEST_EACH(shrinks_once_drained, ROWS(intervals))
{
    struct machine *machine = new_machine(intervals[_i], FILE_SIZE);
    for (int i = 0; i < 5000; i++)
        machine_put(machine, i % 1000 == 0 ? 10 * FILE_SIZE : 100);
    for (int id = 2; id <= 5000; id++)
        delete_job(machine, id);
    machine_idle(machine, 2 * SECOND);
    expect_use_within(15 * FILE_SIZE); /* and room to copy the large job */

    delete_job(machine, 1);
    machine_idle(machine, 2 * SECOND);
    expect_use_within(0);
    ck_assert(machine_stop(machine));
}

TEST(jobs_of_over_half_a_file_waste_little)
{
    enum { COUNT = 100, BODY = FILE_SIZE / 2 + 1 };
    struct machine *machine = new_machine(0, FILE_SIZE);
    for (int i = 0; i < COUNT; i++)
        machine_put(machine, BODY);
    machine_idle(machine, 2 * SECOND);
    ck_assert_uint_lt(sim_bytes_used(), COUNT * (BODY + JOB_OVERHEAD) + FEW_FILES);
    ck_assert_uint_eq(machine->journal->stats.records_migrated, 0);
    ck_assert(machine_stop(machine));
}

TEST(a_queue_that_is_first_in_first_out_needs_no_copying)
{
    struct machine *machine = new_machine(0, FILE_SIZE);
    for (uint64_t id = 1; id < 5000; id++) {
        machine_put(machine, 200);
        if (id > 500)
            delete_job(machine, id - 500);
        busy_turn(machine);
    }
    ck_assert_uint_eq(machine->journal->stats.records_migrated, 0);
    ck_assert(machine_stop(machine));
}

TEST(compaction_ends_even_if_records_are_much_larger_than_usual)
{
    struct machine *machine = new_machine(0, 4096);
    for (int i = 0; i < 2000; i++) {
        reserve(machine, machine_put(machine, 0));
        client_release(machine->engine, machine->clients[0], i + 1, UINT32_MAX, 1000000 * SECOND);
    }
    machine_idle(machine, SECOND);
    ck_assert_uint_le(machine->journal->stats.records_migrated, 2000);
    ck_assert(machine_stop(machine));
}

TEST(one_turn_compacts_only_a_slice)
{
    enum { COUNT = 30000 };
    struct machine *machine = new_machine(0, 1 << 20);
    for (int i = 0; i < COUNT; i++)
        machine_put(machine, i % 2 ? 0 : 200);
    for (int id = 1; id <= COUNT; id += 2)
        delete_job(machine, id);

    for (int turn = 0; turn < 30; turn++) {
        uint64_t before = machine->journal->stats.records_migrated;
        busy_turn(machine);
        ck_assert_uint_le(machine->journal->stats.records_migrated - before, 2048);
    }
    ck_assert_uint_gt(machine->journal->stats.records_migrated, COUNT / 4);
    ck_assert(machine_stop(machine));
}

static uint64_t put_until_refused(struct machine *machine, uint32_t size, bool with_keys)
{
    for (uint64_t count = 0;; count++) {
        struct job *job = machine_new_job(machine, size);
        const char *key = with_keys ? test_format("%0200d", (int)machine->engine->next_id) : "";
        if (put_with_key(machine, job, key, SECOND) != RESULT_OK) {
            settle(machine);
            return count;
        }
        busy_turn(machine);
    }
}

static const struct {
    uint64_t capacity;
    uint32_t body;
    bool with_keys;
} full_disks[] = {
    {FILE_SIZE + 9000, 10, false}, {2 * FILE_SIZE, 0, false},     {10 * FILE_SIZE, 0, false},
    {10 * FILE_SIZE, 0, true},     {10 * FILE_SIZE, 3000, false}, {10 * FILE_SIZE, 20000, false},
};

/* Draining starts with the newest job, so no file is freed until the end. */
TEST_EACH(a_full_disk_can_be_drained_and_filled_again, ROWS(full_disks) * ROWS(intervals))
{
    int row = _i / ROWS(intervals);
    struct machine machine = machine_new(intervals[_i % ROWS(intervals)], FILE_SIZE);
    sim_reset(1);
    sim.capacity = full_disks[row].capacity;
    assert_starts(&machine);

    for (int round = 0; round < 4; round++) {
        uint64_t count =
            put_until_refused(&machine, full_disks[row].body, full_disks[row].with_keys);
        ck_assert_uint_gt(count * (full_disks[row].body + 1000 * full_disks[row].with_keys + 100),
                          full_disks[row].capacity / 8);
        for (int i = 0; i < round; i++)
            restart(&machine);
        ck_assert_uint_eq(jobs_in(&machine), count);
        ck_assert_uint_eq(machine_put(&machine, full_disks[row].body + FILE_SIZE), 0);

        for (uint64_t id = machine.engine->next_id - 1; count-- > 0; id--) {
            reserve(&machine, id);
            delete_job(&machine, id);
            settle(&machine);
        }
        machine_idle(&machine, 3 * SECOND);
    }
    ck_assert(machine_stop(&machine));
}

TEST(workers_that_keep_dying_cannot_use_up_the_room_for_deleting)
{
    struct machine *machine = new_machine(0, FILE_SIZE);
    sim.capacity = 5 * FILE_SIZE;
    uint64_t count = put_until_refused(machine, 50, false);

    for (int i = 0; i < 5000; i++) {
        reserve(machine, 1 + i % 20);
        client_close(machine->engine, machine->clients[0]);
        machine->clients[0] = client_open(machine->engine, machine);
        settle(machine);
        sim.capacity = sim_bytes_used(); /* another program takes what is freed */
    }
    for (uint64_t id = count; id > 0; id--)
        delete_job(machine, id);
    restart(machine);
    ck_assert_uint_eq(jobs_in(machine), 0);
    ck_assert(machine_stop(machine));
}

/* The oldest file is from a time of larger files, and there is no room to copy all that it holds.
 */
TEST(compaction_cannot_use_up_the_room_for_deleting)
{
    struct machine *machine = new_machine(0, 16 * FILE_SIZE);
    for (int i = 0; i < 500; i++)
        machine_put(machine, 500);
    machine->config.segment_size = FILE_SIZE;
    ck_assert(machine_stop(machine));
    assert_starts(machine);
    sim.capacity = sim_bytes_used();
    put_until_refused(machine, 500, false);

    for (uint64_t id = machine->engine->next_id - 1; id > 0; id--) {
        delete_job(machine, id);
        settle(machine);
    }
    ck_assert(machine_stop(machine));
}

/* Its file is long because of one large job, or because it is from a time of larger files. */
TEST_EACH(an_old_long_file_does_not_keep_a_drained_disk_full, 2 * ROWS(intervals))
{
    uint64_t kept = _i % 2 ? 1 : 40;
    struct machine *machine = new_machine(intervals[_i / 2], _i % 2 ? FILE_SIZE : 8 * FILE_SIZE);
    for (uint64_t i = 0; i < kept; i++)
        machine_put(machine, 7 * FILE_SIZE / kept);
    machine->config.segment_size = FILE_SIZE;
    restart(machine);
    sim.capacity = 60 * FILE_SIZE;

    for (int round = 0; round < 3; round++) {
        uint64_t first = machine->engine->next_id;
        ck_assert_uint_gt(put_until_refused(machine, 3000, false), 100);
        while (first < machine->engine->next_id)
            delete_job(machine, first++);
        machine_idle(machine, 3 * SECOND);
    }
    ck_assert(machine_stop(machine));
}

TEST(a_job_too_big_for_the_disk_does_not_stop_others)
{
    struct machine *machine = new_machine(0, FILE_SIZE);
    sim.capacity = 20 * FILE_SIZE;
    ck_assert_uint_eq(machine_put(machine, 30 * FILE_SIZE), 0);
    ck_assert_uint_eq(machine_put(machine, 6 * FILE_SIZE), 1);
    ck_assert_uint_eq(machine_put(machine, 10), 2);
    restart(machine);
    ck_assert(machine_has_job(machine, 1));
    ck_assert(machine_stop(machine));
}

TEST(room_for_a_large_job_is_made_while_it_arrives)
{
    enum { BODY = 30 * FILE_SIZE };
    struct machine *machine = new_machine(0, FILE_SIZE);
    machine->journal->arriving = BODY;
    settle(machine);

    uint64_t operations = sim.operations;
    ck_assert_uint_eq(machine_put(machine, BODY), 1);
    ck_assert_uint_eq(sim.operations, operations);
    ck_assert(machine_stop(machine));
}

TEST_EACH(a_job_that_never_arrives_or_cannot_fit_keeps_no_room, 2)
{
    struct machine *machine = new_machine(0, FILE_SIZE);
    sim.capacity = _i == 0 ? UINT64_MAX : 40 * FILE_SIZE;
    machine->journal->arriving = 30 * FILE_SIZE;
    settle(machine);
    if (_i == 0)
        machine->journal->arriving = 0;
    machine_idle(machine, SECOND);
    expect_use_within(0);
    ck_assert(machine_stop(machine));
}

TEST(spares_that_somebody_deletes_are_made_again)
{
    struct machine *machine = new_machine(0, FILE_SIZE);
    settle(machine);
    sim_find("spare.")->name[0] = '\0';
    for (int i = 0; i < 100; i++) {
        machine_put(machine, 1000);
        settle(machine);
    }
    restart(machine);
    ck_assert_uint_eq(jobs_in(machine), 100);
    ck_assert(machine_stop(machine));
}

TEST(a_lowered_size_limit_makes_files_smaller)
{
    struct machine *machine = new_machine(0, 8 * FILE_SIZE);
    ck_assert_uint_eq(machine_put(machine, 2 * FILE_SIZE), 1);
    settle(machine);

    sim.size_limit = FILE_SIZE;
    ck_assert_uint_eq(machine_put(machine, 2 * FILE_SIZE), 2);
    for (int i = 0; i < 300; i++) {
        ck_assert_uint_ne(machine_put(machine, 1000), 0);
        settle(machine);
    }
    restart(machine);
    ck_assert_uint_eq(jobs_in(machine), 302);
    ck_assert(machine_stop(machine));
}

TEST(keys_that_were_moved_in_memory_are_still_compacted)
{
    enum { KEYS = 5000, ONE_IN = 100 };
    struct machine *machine = new_machine(0, FILE_SIZE);
    for (int id = 1; id <= KEYS; id++) {
        put_with_key(machine, machine_new_job(machine, 10), test_format("key-%d", id),
                     id % ONE_IN == 0 ? 3600 * SECOND : 60 * SECOND);
        delete_job(machine, id);
        busy_turn(machine);
    }
    machine_idle(machine, 60 * SECOND);

    size_t moved = machine->engine->memory->moved;
    ck_assert(defrag_start(machine->engine, 0));
    machine_idle(machine, SECOND);
    ck_assert_uint_gt(machine->engine->memory->moved - moved,
                      KEYS / ONE_IN / 2 * sizeof(struct key));

    for (uint64_t last = machine->log->end.segment; machine->log->oldest_segment <= last;) {
        delete_job(machine, machine_put(machine, 2000));
        busy_turn(machine);
    }
    restart(machine);
    ck_assert_uint_eq(machine->engine->key_expiry.count, KEYS / ONE_IN);
    ck_assert(machine_stop(machine));
}
