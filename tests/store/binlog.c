/* Importing the old binlog. tests/store/debian has the same with the real writer. */
#include "base/codec.h"
#include "steps.h"

#include <stdlib.h>

enum { OLD_DELETED, OLD_READY, OLD_RESERVED, OLD_BURIED, OLD_DELAYED };
enum { BINLOG_SIZE = 8192, JOBS = 120 };

struct binlog {
    char bytes[BINLOG_SIZE];
    size_t length;
};

static struct binlog *new_binlog(void)
{
    struct binlog *binlog = test_keep(calloc(1, sizeof *binlog));
    binlog->length = put_u32(binlog->bytes, 7) - binlog->bytes;
    return binlog;
}

/* With no tube, it is an update. */
static void add_record(struct binlog *binlog, const char *tube, uint64_t id, int state)
{
    char *fields = stpcpy(put_u32(binlog->bytes + binlog->length, strlen(tube)), tube);
    put_u64(fields, id);
    put_u32(fields + 8, 900 + state);
    put_u64(fields + 16, 600 * SECOND);
    put_u64(fields + 24, 30 * SECOND);
    put_u32(fields + 32, 4);
    put_u64(fields + 40, 1799999000 * SECOND);
    put_u64(fields + 48, 1800000500 * SECOND);
    put_u32(fields + 56, 5);
    put_byte(fields + 76, state);
    binlog->length = (*tube ? stpcpy(fields + 80, "hi\r\n") : fields + 80) - binlog->bytes;
}

static struct machine *with_binlogs(const struct binlog *first, const struct binlog *second)
{
    static struct machine machine;
    sim_reset(1);
    sim_add_file("binlog.9", first->bytes, BINLOG_SIZE);
    sim_add_file("binlog.10", second->bytes, BINLOG_SIZE);
    machine = machine_new(0, 4096);
    return &machine;
}

static struct binlog *binlog_of_jobs(uint64_t first_id, int count)
{
    struct binlog *binlog = new_binlog();
    while (count-- > 0)
        add_record(binlog, "default", first_id++, OLD_READY);
    return binlog;
}

TEST(imports_the_last_word_on_each_job)
{
    struct binlog *first = binlog_of_jobs(1, 6), *second = new_binlog();
    add_record(second, "", 3, OLD_BURIED);
    add_record(second, "", 2, OLD_BURIED);
    add_record(second, "default", 3, OLD_BURIED); /* a copy, made by compaction */
    add_record(second, "", 4, OLD_DELAYED);
    add_record(second, "", 5, OLD_RESERVED);
    add_record(second, "", 6, OLD_DELETED);
    add_record(second, "", 77, OLD_DELETED);
    struct machine *machine = with_binlogs(first, second);
    assert_starts(machine);
    restart(machine);

    const struct engine *engine = machine->engine;
    const struct job *job = engine_find_job(engine, 4);
    ck_assert_uint_eq(jobs_in(machine), 5);
    ck_assert_uint_eq(engine->next_id, 78);
    ck_assert_uint_eq(tube_head(engine->default_tube, JOB_BURIED)->id, 3);
    ck_assert_uint_eq(engine_find_job(engine, 5)->state, JOB_READY);
    ck_assert_uint_eq(job_deadline(job) - engine->now, 500 * SECOND);
    ck_assert_uint_eq(engine->now - job->created, 1000 * SECOND);
    ck_assert_uint_eq(job->priority, 904);
    ck_assert_uint_eq(job->ttr, 30);
    ck_assert_uint_eq(job_count(job, JOB_RESERVES), 5);
    ck_assert(text_equals(job_body(job), text_of("hi")));
    ck_assert(machine_stop(machine));
}

TEST_EACH(an_import_can_be_cut_short_anywhere, 2)
{
    struct binlog *first = binlog_of_jobs(1, JOBS / 2);
    struct binlog *second = binlog_of_jobs(JOBS / 2 + 1, JOBS / 2);
    add_record(second, "", 1, OLD_DELETED);

    for (uint64_t trial = 10, crashed = true; crashed; trial++) {
        struct machine *machine = with_binlogs(first, second);
        sim.rng.state = trial;
        if ((crashed = crash_in_start(machine, trial / 10, _i)))
            assert_starts(machine);
        else
            ck_assert_uint_gt(trial / 10, 20);

        ck_assert_uint_eq(jobs_in(machine), JOBS - 1);
        ck_assert_int_eq(sim_count("binlog."), 0);
        ck_assert_mem_eq(sim_find("imported.binlog.9")->cached.data, first->bytes, BINLOG_SIZE);
        ck_assert_mem_eq(sim_find("imported.binlog.10")->cached.data, second->bytes, BINLOG_SIZE);
        ck_assert(machine_stop(machine));
    }
}

TEST(an_old_server_that_runs_after_an_import_was_cut_short_loses_nothing)
{
    struct binlog *first = binlog_of_jobs(1, 1), *second = binlog_of_jobs(2, 1);
    int refusals = 0;

    for (uint64_t operation = 1;; operation++) {
        struct machine *machine = with_binlogs(first, second);
        if (!crash_in_start(machine, operation, false)) {
            ck_assert_int_gt(refusals, 0);
            ck_assert(machine_stop(machine));
            return;
        }
        sim_add_file(sim_find("binlog.") ? "binlog.11" : "binlog.1", binlog_of_jobs(3, 1)->bytes,
                     BINLOG_SIZE);
        if (machine_start(machine)) {
            ck_assert_uint_eq(jobs_in(machine), 3);
            ck_assert(machine_stop(machine));
        } else {
            assert_contains(sim.said, "older server");
            refusals++;
        }
    }
}

TEST(an_import_that_finds_no_room_can_be_tried_again)
{
    struct machine *machine = with_binlogs(binlog_of_jobs(1, 80), binlog_of_jobs(81, 80));
    sim.capacity = sim_bytes_used() + 6000;
    ck_assert(!machine_start(machine));
    assert_contains(sim.said, "No space left on device");

    sim.capacity = UINT64_MAX;
    assert_starts(machine);
    ck_assert_uint_eq(jobs_in(machine), 160);
    ck_assert(machine_stop(machine));
}

TEST_EACH(a_last_record_that_was_cut_short_is_dropped, 2)
{
    for (size_t cut = 1; cut < 95; cut++) {
        struct binlog *second = binlog_of_jobs(3, 2);
        memset(second->bytes + second->length - cut, 0, cut);
        struct machine *machine = with_binlogs(binlog_of_jobs(1, 2), second);
        if (_i == 1)
            sim_set_bytes(sim_find("binlog.10"), second->length - cut, "", 0);

        assert_starts(machine);
        assert_contains(sim.said, "binlog.10 is cut short at offset 99");
        ck_assert_uint_eq(jobs_in(machine), 3);
        ck_assert(machine_stop(machine));
    }
}

TEST(a_damaged_binlog_is_refused_until_salvaged)
{
    struct binlog *first = binlog_of_jobs(1, 3);
    first->bytes[99 + 94] = 'x';
    struct machine *machine = with_binlogs(first, binlog_of_jobs(4, 1));
    expect_refusal(machine, "binlog.9 is damaged at offset 99; start once with --salvage");

    machine->config.salvage = true;
    assert_starts(machine);
    ck_assert_uint_eq(jobs_in(machine), 2);
    ck_assert_ptr_null(strstr(sim.said, "may be deleted"));
    ck_assert(machine_stop(machine));
}

TEST(another_binlog_version_is_left_alone)
{
    struct binlog *second = binlog_of_jobs(2, 1);
    second->bytes[0] = 5;
    expect_refusal(with_binlogs(binlog_of_jobs(1, 1), second), "binlog.10 is of binlog version 5");
}

/* The same records without the padding that 32-bit x86 does not have. */
static struct binlog *narrowed(const struct binlog *wide)
{
    struct binlog *binlog = new_binlog();
    char *to = binlog->bytes + binlog->length;
    for (const char *from = wide->bytes + 4; from < wide->bytes + wide->length;) {
        uint32_t name_length = get_u32(from);
        const char *fields = from + 4 + name_length;
        to = mempcpy(to, from, 4 + name_length + 12);
        to = mempcpy(to, fields + 16, 20);
        to = mempcpy(to, fields + 40, name_length > 0 ? 44 : 40);
        from = fields + (name_length > 0 ? 84 : 80);
    }
    return binlog;
}

TEST_EACH(a_binlog_of_another_kind_of_machine_is_named_as_such, 4)
{
    struct binlog *binlog = narrowed(binlog_of_jobs(1, 3));
    if (_i / 2)
        put_u32(binlog->bytes, 7 << 24);
    struct machine *machine = with_binlogs(binlog, new_binlog());
    machine->config.salvage = _i % 2;
    expect_refusal(machine, _i / 2 ? "on a big-endian machine" : "on a 32-bit machine");
    ck_assert_ptr_null(strstr(sim.said, "salvage"));
    ck_assert_ptr_null(strstr(sim.said, "delete"));
}

TEST(a_binlog_beside_a_log_is_refused)
{
    struct machine *machine = new_machine(0, 4096);
    ck_assert(machine_stop(machine));
    sim_add_file("binlog.1", binlog_of_jobs(1, 1)->bytes, BINLOG_SIZE);
    expect_refusal(machine, "move the binlog.* files");
}
