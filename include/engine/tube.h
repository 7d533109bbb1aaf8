/* A tube. Other modules read these fields; only the engine changes them. */
#pragma once

#include "base/name.h"
#include "base/table.h"
#include "engine/job.h"
#include "engine/journal.h"
#include "engine/timer.h"

/* How many jobs there are, in a tube or in all. */
struct state_counts {
    uint64_t in_state[JOB_STATE_COUNT];
    uint64_t urgent;
};

/* A total of durations, kept while the engine has `timing` on. */
struct tally {
    uint64_t count;
    double total_nanos;
};

struct tube {
    struct heap ready;   /* has room for all the tube's jobs, so that any can always come back */
    struct heap delayed; /* by deadline */
    uint64_t ready_base; /* see ready_key */
    nanos paused_until;  /* 0 if not paused */
    struct policy *policy;
    struct list jobs[JOB_STATE_COUNT];
    struct state_counts counts;

    struct list watches;
    struct list waiters;    /* the watches of waiting clients, longest wait first */
    struct list offer_link; /* in the engine's `offers` */
    size_t references;      /* jobs, watches and anything else that keeps the tube in being */
    struct timer timer;

    uint32_t user_count, watcher_count, waiter_count;
    uint64_t total_jobs, total_deletes, total_pauses;
    nanos pause; /* its full length */
    struct tally waiting_time, working_time;

    bool held_by_pause; /* restored while paused: it stays until the pause ends */
    struct journal_slot slot;
    struct list link; /* in the engine's `tubes` */
    struct table_node by_name;
    uint8_t name_length;
    char name[]; /* ends with a NUL */
};

struct tube *tube_find(const struct engine *engine, struct text name);

/* Finds or makes the tube, and holds it until tube_release. NULL if there is no room for it. */
struct tube *tube_acquire(struct engine *engine, struct text name);
void tube_release(struct engine *engine, struct tube *tube);

static inline struct tube *tube_hold(struct tube *tube)
{
    tube->references++;
    return tube;
}

/* The ready job that is next, the delayed one that is soonest, or the one that has been reserved
 * or buried longest. NULL if there is none. */
struct job *tube_head(const struct tube *tube, enum job_state state);

static inline struct text tube_name(const struct tube *tube)
{
    return (struct text){tube->name, tube->name_length};
}

static inline uint64_t tube_job_count(const struct tube *tube)
{
    const uint64_t *count = tube->counts.in_state;
    return count[JOB_READY] + count[JOB_DELAYED] + count[JOB_RESERVED] + count[JOB_BURIED];
}
