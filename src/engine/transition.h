/* The one place where a job enters a tube, changes state or leaves. It keeps the queues and the
 * counts, and tells the journal. Afterwards the caller owes a call to offers_dispatch. */
#pragma once

#include "engine/client.h"

struct place {
    struct tube *tube;
    enum job_state state;
    uint32_t priority;
    nanos deadline;        /* if delayed or reserved */
    struct client *holder; /* if reserved */
};

/* The same tube and priority, in another state. */
static inline struct place place_in_state(const struct job *job, enum job_state state)
{
    return (struct place){.tube = job->tube, .state = state, .priority = job->priority};
}

/* Ready at once, or after `delay`. */
static inline struct place place_after(const struct engine *engine, const struct job *job,
                                       nanos delay)
{
    struct place place = place_in_state(job, delay > 0 ? JOB_DELAYED : JOB_READY);
    place.deadline = engine->now + delay;
    return place;
}

/* Whether the store can take a change that a client asks for: see struct journal. */
static inline bool transition_may_store(const struct engine *engine, const struct job *new_job)
{
    return !engine->journal || engine->journal->has_room(engine->journal, new_job);
}

/* Secures all the memory that going there needs. Within its tube, a job needs none to become
 * ready, nor a reserved one to be buried. If the tube differs, transition_apply must follow. */
bool transition_prepare(struct engine *engine, struct job *job, const struct place *to);
void transition_apply(struct engine *engine, struct job *job, const struct place *to);

/* Both of those, for a loose job that has its id. False, leaving it loose, if memory ran out. */
bool transition_add(struct engine *engine, struct job *job, const struct place *to);
/* Frees the job, and its tube if nothing else holds that. */
void transition_remove(struct engine *engine, struct job *job);

/* Makes a delayed job ready, which the journal need not hear of. */
void transition_end_delay(struct engine *engine, struct job *job);
/* Gives a reserved job its whole TTR again. */
void transition_touch(struct engine *engine, struct job *job);
