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

/* What has happened in a tube, and in its lanes. */
struct tube_totals {
    uint64_t jobs, deletes;
    struct tally waiting_time, working_time;
};

/* Jobs by priority and then id: see engine/ready.h. */
struct ready_queue {
    struct heap heap;
    uint64_t base_id;
};

struct tube {
    struct ready_queue ready;
    struct heap delayed;   /* by deadline */
    nanos paused_until;    /* 0 if not paused */
    struct policy *policy; /* NULL if none applies */
    struct lane *lane;     /* NULL unless it is a lane, or has lanes */
    struct list jobs[JOB_STATE_COUNT];
    struct state_counts counts; /* of its own jobs */

    struct list waiters;       /* watches, longest wait first; see dispatch.c */
    struct list listeners;     /* see watch_index.h */
    struct list dispatch_link; /* in the engine's `to_dispatch` */
    size_t references;         /* from jobs, watches, rules and so on; it is freed at 0 */
    struct timer timer;

    uint32_t user_count, watcher_count;
    uint32_t worker_count; /* the watchers that have ever asked for a job */
    uint32_t waiter_count; /* read it with tube_waiter_count */
    struct tube_totals totals;
    uint64_t total_pauses;
    nanos pause;           /* its full length */
    nanos rate_used_until; /* see policy_limits.c; 0 once that has passed */

    struct journal_item item; /* its pause and its rate */
    struct list link;         /* in the engine's `tubes` */
    struct table_node by_name;
    bool is_held_by_timer, is_in_journal, has_unsorted_burials;
    uint8_t name_length;
    char name[]; /* ends with a NUL */
};

struct tube *tube_find(const struct engine *engine, struct text name);

/* Finds or makes the tube, and takes a reference that tube_release gives up. NULL if there is no
 * room for it. */
struct tube *tube_acquire(struct engine *engine, struct text name);
void tube_release(struct engine *engine, struct tube *tube);

static inline struct tube *tube_hold(struct tube *tube)
{
    tube->references++;
    return tube;
}

/* Of its own jobs: the ready one that is next, the delayed one that is soonest, or the one that has
 * been reserved or buried longest. NULL if there is none. */
struct job *tube_head(const struct tube *tube, enum job_state state);

/* How many clients are waiting for one of its jobs. */
uint32_t tube_waiter_count(const struct engine *engine, const struct tube *tube);

static inline size_t tube_allocation_size(size_t name_length)
{
    return sizeof(struct tube) + name_length + 1;
}

static inline struct text tube_name(const struct tube *tube)
{
    return (struct text){tube->name, tube->name_length};
}

static inline uint64_t state_counts_total(const struct state_counts *counts)
{
    const uint64_t *count = counts->in_state;
    return count[JOB_READY] + count[JOB_DELAYED] + count[JOB_RESERVED] + count[JOB_BURIED];
}

static inline uint64_t tube_job_count(const struct tube *tube)
{
    return state_counts_total(&tube->counts);
}

/* The bytes of the job's body, its note and all the names that go with it. */
static inline uint64_t job_text_size(const struct job *job)
{
    return (uint64_t)job->size + job->tube->name_length +
           (job->has_history ? job_history_text_size(job) : 0);
}
