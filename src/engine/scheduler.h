/* Chooses among tubes that compete for workers: the lanes of one tube, or the tubes that one client
 * watches. Each competitor is a share.
 *
 * This is start-time fair queueing. A share has a virtual time, which a job moves on by its cost
 * divided by the share's weight. The most urgent priority goes first, and within that the least
 * virtual time. A share that has been idle comes back at the scheduler's clock, so it has saved up
 * nothing. Each priority has a clock of its own, since a stream of urgent jobs says nothing about
 * whose turn it is among the others.
 *
 * How long a job takes is only known afterwards. So a share is charged its average in advance, and
 * the difference when the job ends. For example, with equal weights and jobs of 100 ms in A and 1
 * ms in B, one job moves A's time on by 100, and B gets a hundred jobs before it has caught up. */
#pragma once

#include "base/clock.h"
#include "base/heap.h"
#include "base/table.h"

/* The shares whose next jobs have one priority. */
struct level {
    struct table_node by_priority;
    uint32_t priority, share_count, runnable_count;
    uint64_t busy_since; /* the last ticket when `runnable_count` rose from 0 */
    double clock;
};

struct share {
    struct heap_node node;
    enum { SHARE_IDLE, SHARE_RUNNABLE, SHARE_THROTTLED } state;
    uint32_t priority, weight;
    uint32_t running_count;
    double time;     /* virtual */
    uint64_t ticket; /* breaks ties */
    double advance;  /* paid for the running jobs */
    double average;  /* cost of its jobs; 0 until one has ended */
    struct level *level;
};

struct scheduler {
    struct memory *memory;
    struct heap runnable;
    struct heap throttled; /* by when they may go on */
    uint32_t share_count;
    uint64_t last_ticket;
    double average; /* over all shares, for one that has none yet */
    struct table levels;
    struct level first_level; /* where shares start; not in the table */
};

/* Both are false if memory ran out. */
bool scheduler_init(struct scheduler *scheduler, struct memory *memory);
bool scheduler_add(struct scheduler *scheduler, struct share *share);

void scheduler_remove(struct scheduler *scheduler, struct share *share);
/* Every share must have been removed. */
void scheduler_free(struct scheduler *scheduler);

/* The share had no jobs, and now has one. If its level has been idle since it last ran, its earlier
 * jobs are forgotten, and it starts again at the level's clock. */
void scheduler_wake(struct share *share);
/* The share has a job of this priority. */
void scheduler_run(struct scheduler *scheduler, struct share *share, uint32_t priority);
/* The same for a scheduler that ignores weights and time: the lowest id goes first. */
void scheduler_run_by_id(struct scheduler *scheduler, struct share *share, uint32_t priority,
                         uint64_t id);
/* It has no job until then, which may be NEVER. */
void scheduler_stop(struct scheduler *scheduler, struct share *share, nanos until);

/* The runnable share that is next, or else the throttled one that is soonest. NULL if none is. */
struct share *scheduler_next(const struct scheduler *scheduler);

/* A job of the share is handed out, and costs as much as any other. */
void scheduler_count_job(struct scheduler *scheduler, struct share *share);
/* A job of the share is handed out, and costs the time until it ends. */
void scheduler_start_job(struct scheduler *scheduler, struct share *share);
/* Does nothing if no job was started. */
void scheduler_end_job(struct scheduler *scheduler, struct share *share, nanos duration);

/* Together these forget all that has been shared out, in a scheduler that has one priority. Call
 * the first, and then the second for each share. */
void scheduler_reset(struct scheduler *scheduler);
void scheduler_reset_share(struct share *share);
