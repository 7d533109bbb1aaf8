#include "engine/bulk.h"

#include "history.h"
#include "offers.h"
#include "pause.h"
#include "task.h"
#include "transition.h"

#include <assert.h>

static enum result kick(struct engine *engine, struct job *job, struct tube *unused)
{
    if (!transition_may_store(engine, NULL) || !history_ensure(engine, job))
        return RESULT_NO_ROOM;
    struct place to = place_in_state(job, JOB_READY);
    job->history->counts.kicks++;
    job->history->counts.attempts = 0;
    transition_apply(engine, job, &to);
    return RESULT_OK;
}

static enum result move(struct engine *engine, struct job *job, struct tube *target)
{
    if (job->tube == target)
        return RESULT_OK;
    struct place to = place_in_state(job, job->state);
    to.tube = target;
    to.deadline = job_deadline(job);
    if (!transition_may_store(engine, NULL) || !transition_prepare(engine, job, &to))
        return RESULT_NO_ROOM;
    if (job->has_history)
        job->history->counts.attempts = 0;
    transition_apply(engine, job, &to);
    return RESULT_OK;
}

static enum result discard(struct engine *engine, struct job *job, struct tube *unused)
{
    transition_remove(engine, job);
    return RESULT_OK;
}

enum result engine_kick_job(struct engine *engine, uint64_t id)
{
    struct job *job = engine_find_job(engine, id);
    if (!job || (job->state != JOB_BURIED && job->state != JOB_DELAYED))
        return RESULT_NOT_FOUND;
    enum result result = kick(engine, job, NULL);
    offers_dispatch(engine);
    return result;
}

enum result engine_move_job(struct engine *engine, uint64_t id, struct text to)
{
    struct job *job = engine_find_job(engine, id);
    if (!job || job->state == JOB_RESERVED)
        return RESULT_NOT_FOUND;
    struct tube *target = tube_acquire(engine, to);
    if (!target)
        return RESULT_NO_ROOM;
    enum result result = move(engine, job, target);
    tube_release(engine, target);
    offers_dispatch(engine);
    return result;
}

enum result engine_pause(struct engine *engine, struct tube *tube, nanos duration)
{
    if (!transition_may_store(engine, NULL))
        return RESULT_NO_ROOM;
    tube->total_pauses++;
    tube_set_pause(engine, tube_hold(tube), duration, duration > 0 ? engine->now + duration : 0);
    tube_release(engine, tube);
    offers_dispatch(engine);
    return RESULT_OK;
}

static enum result run(struct engine *engine, struct client *client, struct task_plan plan)
{
    struct task *task = task_new(engine, client, &plan);
    return task ? task_start(engine, task) : RESULT_NO_ROOM;
}

enum result engine_kick(struct engine *engine, struct client *client, struct tube *tube,
                        enum job_state state, uint64_t bound)
{
    assert(state == JOB_BURIED || state == JOB_DELAYED);
    struct task_plan plan = {.tube = tube, .states = 1U << state, .bound = bound, .visit = kick};
    return run(engine, client, plan);
}

enum result engine_move(struct engine *engine, struct client *client, struct tube *from,
                        struct text to, enum job_state state, uint64_t bound)
{
    assert(state != JOB_RESERVED);
    struct task_plan plan = {.tube = from, .states = 1U << state, .bound = bound, .visit = move};
    plan.target = tube_acquire(engine, to);
    if (!plan.target)
        return RESULT_NO_ROOM;
    enum result result = run(engine, client, plan);
    tube_release(engine, plan.target);
    return result;
}

enum result engine_flush(struct engine *engine, struct client *client, struct tube *tube,
                         enum job_state state)
{
    unsigned unreserved = 1U << JOB_READY | 1U << JOB_DELAYED | 1U << JOB_BURIED;
    struct task_plan plan = {.tube = tube, .bound = UINT64_MAX, .visit = discard};
    plan.states = state == JOB_STATE_COUNT ? unreserved : 1U << state;
    return run(engine, client, plan);
}
