/* The part of a job that changes, as plain values: what a store keeps, and a dump brings back. */
#pragma once

#include "engine/job.h"

/* All zero is a ready job to which nothing has happened. */
struct job_status {
    enum job_state state;
    uint32_t priority;
    nanos delay;
    nanos deadline;  /* if delayed or reserved */
    uint64_t burial; /* if buried */
    /* Each is 0 if it is the end of the delay, counted from the job's creation. */
    nanos since, ttl_start;
    uint32_t counts[JOB_COUNTER_COUNT];
    bool waits_for_group;   /* the one that its tags name */
    bool restarts_attempts; /* see struct job_history */

    enum cause failure; /* the last one, or CAUSE_NONE */
    nanos failed_at;
    struct text failed_by, origin; /* either may be empty */
};

/* The job as it is to come back from a restart. One whose reservation is not kept is ready, and
 * that reservation is not counted. The texts are borrowed. */
struct job_status job_status(const struct job *job);
