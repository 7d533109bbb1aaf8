/* Scenarios of ordinary traffic. */
#include "scenarios.h"

#include "process.h"
#include "talk.h"
#include "util.h"

void fill(struct trial *trial, uint64_t count, struct plan like)
{
    load_do(&trial->load, (struct plan){8,
                                        64,
                                        {PUT},
                                        .jobs = count,
                                        .tube = like.tube,
                                        .mixed_priority = like.mixed_priority,
                                        .delay = like.delay,
                                        .due = like.due});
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
