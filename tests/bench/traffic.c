/* Scenarios of ordinary traffic. */
#include "scenarios.h"

#include "process.h"
#include "talk.h"
#include "util.h"

void fill(struct trial *trial, uint64_t count, struct plan like)
{
    struct plan plan = {8, 64, {like.used_tubes > 0 ? PUT_NEXT : PUT}, .jobs = count};

    plan.tube = like.tube;
    plan.used_tubes = like.used_tubes;
    plan.in_lanes = like.in_lanes;
    plan.tag = like.tag;
    plan.tag_count = like.tag_count;
    plan.mixed_priority = like.mixed_priority;
    plan.delay = like.delay;
    plan.due = like.due;
    load_do(&trial->load, plan);
}

void drain(struct trial *trial, uint64_t count, const char *tube)
{
    load_do(&trial->load, (struct plan){8, 64, {RESERVE, DELETE}, .jobs = count, .tube = tube});
}

void make_tubes(struct trial *trial, unsigned count)
{
    struct plan plan = {64, 1, {USE_NEXT, PUT}, .jobs = count, .used_tubes = count, .delay = HOUR};
    load_do(&trial->load, plan);
    trial_expect(trial, "current-tubes", count + 1);
}

void steady(struct trial *trial)
{
    load_hire(&trial->load, trial->row->plan);
    trial_measure(trial);
}

void steady_with_workers(struct trial *trial)
{
    load_hire(&trial->load, (struct plan){trial->row->count, 1, .script = {RESERVE, DELETE}});
    steady(trial);
}

void steady_with_backlog(struct trial *trial)
{
    fill(trial, trial->row->count, trial->row->plan);
    steady(trial);
}

void steady_beside_tubes(struct trial *trial)
{
    make_tubes(trial, trial->row->count);
    steady(trial);
}

void work_off(struct trial *trial)
{
    struct plan plan = trial->row->plan;
    fill(trial, plan.jobs, plan);
    trial_begin(trial);
    load_do(&trial->load, plan);
    trial_end(trial);
    trial_expect(trial, "current-jobs-ready", 0);
}

/* Not counting the program's own pages, which come in as it first runs each part. */
static double private_memory(const struct trial *trial)
{
    return process_memory(trial->server.pid, "RssAnon");
}

void bytes_per_job(struct trial *trial)
{
    const struct row *row = trial->row;
    double before = private_memory(trial);
    fill(trial, row->count, row->plan);
    if (row->plan.jobs > 0)
        load_do(&trial->load, row->plan);
    trial_expect(trial, row->plan.delay ? "current-jobs-delayed" : "current-jobs-ready",
                 row->count);
    trial->figures[BYTES_EACH] =
        (private_memory(trial) - before) / row->count - (double)trial->load.ledger.body_size;
}

void bytes_per_connection(struct trial *trial)
{
    unsigned count = trial->row->count;
    double before = private_memory(trial);
    for (unsigned i = 0; i < count; i++) {
        struct wire wire = wire_open(&trial->server.address);
        talk_say(&wire, "list-tube-used");
        talk_expect(&wire, "USING");
        bytes_recycle(&wire.in);
    }
    talk_await(&trial->talk, "current-connections", count + 1);
    trial->figures[BYTES_EACH] = (private_memory(trial) - before) / count;
}
