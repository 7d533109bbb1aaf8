/* Rebuilding an engine from what a store kept, before it has clients or a journal. The memory
 * limit should be lifted meanwhile. Names must be valid, and instants on the engine's clock. */
#pragma once

#include "engine/key.h"
#include "engine/policy.h"

/* The part of a job that changes. */
struct job_status {
    enum job_state state;
    uint32_t priority;
    nanos delay;
    nanos deadline;  /* if delayed */
    uint64_t burial; /* if buried */
    nanos arrived;
    struct job_counts counts;
};

static inline struct job_status job_status(const struct job *job)
{
    return (struct job_status){
        .state = job->state,
        .priority = job->priority,
        .delay = job_delay(job),
        .deadline = job->state == JOB_DELAYED ? job_deadline(job) : 0,
        .burial = job->state == JOB_BURIED ? job->history->burial : 0,
        .arrived = job_arrived(job),
        .counts = job_counts(job),
    };
}

/* Each of these is false if memory ran out; the engine is then only good for freeing. */

/* Takes over a job from job_new that has its id, creation time, TTR, body and any key, and replaces
 * any job with that id. A job that was reserved, or whose delay has run out, comes back ready. */
bool restore_job(struct engine *engine, struct job *job, struct text tube,
                 const struct job_status *status);
/* `tube` is where the job is now: the same or another. */
bool restore_status(struct engine *engine, struct job *job, struct text tube,
                    const struct job_status *status);
void restore_deletion(struct engine *engine, struct job *job);

bool restore_pause(struct engine *engine, struct text tube, nanos duration, nanos until);
/* A dead-letter tube that would close a cycle is left off. */
bool restore_policy(struct engine *engine, struct text tube, struct policy_setting setting);

/* Replaces any remembered key of that name. NULL if memory ran out. */
struct key *restore_key(struct engine *engine, struct text tube, struct text name, uint64_t job_id,
                        nanos deadline);

/* Puts buried jobs back in order, and applies the policies. */
bool restore_finish(struct engine *engine, uint64_t next_id);
