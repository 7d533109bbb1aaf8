/* What ties a job to its concurrency key and its groups. */
#pragma once

#include "engine/engine.h"

/* Each pointer but the first may be NULL. */
struct job_tags {
    struct job *job;

    struct concurrency_queue *queue;
    struct heap_node node; /* in that queue, while the job is ready */

    struct group *group; /* of which it is a member */

    /* While it waits for a group. It is then delayed, with no deadline. */
    struct group *after;
    struct list waiter_link;
    struct group_dependency *dependency; /* of `group` on `after` */
    nanos not_before;                    /* the end of its own delay */
};

/* A job that waits for a group has this plus its id as its key in the tube's delay heap. That is
 * later than any deadline, and never a tie, which would cost two cache misses to settle. */
#define TAGS_WAITING_KEY CLOCK_LIMIT

static inline bool tags_waits_for_group(const struct job *job)
{
    return job_tags(job) && job_tags(job)->after;
}

/* NULL if the job has no concurrency key. */
static inline struct concurrency_queue *tags_queue(const struct job *job)
{
    return job_tags(job) ? job_tags(job)->queue : NULL;
}

/* Ties a detached job, which has its id, to what the names stand for in `tube`. Nothing changes for
 * other jobs until it is added. RESULT_REFUSED if groups would wait for one another in a cycle. */
enum result tags_attach(struct engine *engine, struct job *job, struct tube *tube,
                        const struct tag_names *names);
/* Unties a detached job. */
void tags_discard(struct engine *engine, struct job *job);
