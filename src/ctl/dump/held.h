/* Orders the jobs that wait for groups, so that each is restored after all members of its group. */
#pragma once

#include "../client/job.h"
#include "../util/ids.h"

#include <jansson.h>

/* All zero is an empty set. */
struct held_jobs {
    struct held_job *jobs;
    struct held_group *groups;
    size_t job_count, group_count;
    json_t *group_numbers; /* by name */
};

/* For a job that has an `after`. */
void held_add(struct held_jobs *held, const struct job *job);

/* Whether any of the jobs waits for this group. */
bool held_awaits(const struct held_jobs *held, struct text group);

/* Returns the ids in an order that is safe to restore, and frees the set. */
struct ids held_finish(struct held_jobs *held);
