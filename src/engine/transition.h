/* The one place where a job enters a tube, changes state or leaves. It keeps the queues, the counts
 * and the job's history, and tells the journal and the dispatcher. */
#pragma once

#include "engine/client.h"

/* Where a job is going, and why. */
struct target {
    enum cause cause;
    enum job_state state;
    struct tube *tube;
    uint32_t priority;
    nanos delay;           /* what stats-job is to show */
    nanos deadline;        /* if delayed or reserved */
    struct client *holder; /* if reserved */
    struct symbol *origin; /* of a job that becomes a dead letter, and has extras; taken over */
    uint32_t concurrency_limit; /* of a new job that has a concurrency key */
    /* For CAUSE_RESTORED, which leaves the history and the journal to the caller. */
    uint64_t burial;
    bool keeps_waiting;

    /* What transition_prepare has allocated for another tube. */
    struct key *key;
    struct concurrency_queue *queue;
};

/* The same tube and priority, in that state. */
static inline struct target target_in_state(const struct job *job, enum cause cause,
                                            enum job_state state)
{
    return (struct target){
        .cause = cause,
        .state = state,
        .tube = job->tube,
        .priority = job->priority,
        .delay = job_delay(job),
    };
}

/* Delayed until `deadline`, or ready if that has come. */
static inline struct target target_at(const struct engine *engine, const struct job *job,
                                      enum cause cause, nanos deadline)
{
    return (struct target){
        .cause = cause,
        .state = deadline > engine->now ? JOB_DELAYED : JOB_READY,
        .tube = job->tube,
        .priority = job->priority,
        .delay = job_delay(job),
        .deadline = deadline,
    };
}

/* Whether the store can take a change that a client asks for: see struct journal. */
static inline bool transition_may_store(const struct engine *engine)
{
    return !engine->journal || engine->journal->has_room(engine->journal, 1, 0);
}

/* Allocates all that the transition needs. It is the only step that can fail. Within its
 * tube, a job that has a history needs none to become ready or buried. If the tube differs,
 * transition_apply must follow. */
bool transition_prepare(struct engine *engine, struct job *job, struct target *to);
void transition_apply(struct engine *engine, struct job *job, const struct target *to);

/* Both of those, for a detached job that has its id, and any key and tags for that tube. False,
 * leaving it detached, if memory ran out. */
bool transition_add(struct engine *engine, struct job *job, struct target *to);
/* Frees the job, and its tube if nothing else holds that. */
void transition_remove(struct engine *engine, struct job *job);

/* Gives a reserved job this holder and this deadline. False if memory ran out. */
bool transition_renew(struct engine *engine, struct job *job, struct client *holder,
                      nanos deadline);
/* False if memory ran out. */
bool transition_annotate(struct engine *engine, struct job *job, struct text note);
