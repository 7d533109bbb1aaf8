/* Writing a job's history. See engine/job.h for how it grows. */
#pragma once

#include "engine/engine.h"
#include "engine/status.h"

static inline size_t note_size(size_t length)
{
    return sizeof(struct note) + length;
}

bool history_create(struct engine *engine, struct job *job);

/* Both are false if memory ran out. Neither changes what clients see, but the second changes the
 * address of the history. */
static inline bool history_ensure(struct engine *engine, struct job *job)
{
    return job->has_history || history_create(engine, job);
}
bool history_ensure_extras(struct engine *engine, struct job *job);

/* Frees it, with its note and the names that it holds. */
void history_free(struct engine *engine, struct job *job);

/* The rest need the job to have a history. */

/* Without memory for the extras, a count stops at 255. */
void history_set_count(struct engine *engine, struct job *job, enum job_counter counter,
                       uint32_t count);

static inline void history_count(struct engine *engine, struct job *job, enum job_counter counter)
{
    if (job->history->counts[counter] < UINT8_MAX)
        job->history->counts[counter]++;
    else
        history_set_count(engine, job, counter, job_count(job, counter) + 1);
}

/* `by` may be NULL. CAUSE_NONE forgets the last failure. */
void history_set_failure(struct engine *engine, struct job *job, enum cause cause,
                         struct symbol *by);

/* An empty text clears it. False, changing nothing, if memory ran out. */
bool history_set_origin(struct engine *engine, struct job *job, struct text origin);
bool history_set_note(struct engine *engine, struct job *job, struct text note);

/* Whether a job needs a history to have this status, whatever its state. */
static inline bool job_status_has_past(const struct job_status *status)
{
    static const uint32_t untouched[JOB_COUNTER_COUNT];
    return status->since > 0 || status->ttl_start > 0 || status->failure != CAUSE_NONE ||
           status->origin.length > 0 || memcmp(status->counts, untouched, sizeof untouched) != 0;
}

/* Sets the counts and the failure from `status`. False if memory ran out part of the way. */
bool history_set_past(struct engine *engine, struct job *job, const struct job_status *status);
