#include "engine/bulk.h"

#include "engine/lanes.h"
#include "engine/walk.h"
#include "group_table.h"
#include "task.h"
#include "transition.h"
#include "tube_timer.h"

#include <assert.h>

enum { UNRESERVED = 1U << JOB_READY | 1U << JOB_DELAYED | 1U << JOB_BURIED };

/* Acts on one job. RESULT_NOT_FOUND passes over it, RESULT_PENDING asks for it again, and any other
 * failure ends the task. */
typedef enum result action(struct engine *engine, struct job *job, struct tube *target);

struct plan {
    action *act;
    struct tube *tube, *target; /* the second is passed to `act`, and may be NULL */
    unsigned states;            /* a bit for each */
    uint64_t bound;
    /* Takes the head of the queue each time, instead of walking in order of arrival. */
    struct job *(*head)(const struct tube *tube, enum job_state state);
};

struct bulk {
    struct task task;
    struct plan plan;
    struct walk walk;
    uint64_t count, first_new_id;
    bool has_failed_group; /* since the walk began */
};

static enum result change(struct engine *engine, struct job *job, struct target to)
{
    if (!transition_may_store(engine) || !transition_prepare(engine, job, &to))
        return RESULT_NO_ROOM;
    transition_apply(engine, job, &to);
    return RESULT_OK;
}

static enum result kick(struct engine *engine, struct job *job)
{
    return change(engine, job, target_in_state(job, CAUSE_KICKED, JOB_READY));
}

static enum result kick_unless_waiting(struct engine *engine, struct job *job, struct tube *unused)
{
    return tags_waits_for_group(job) ? RESULT_NOT_FOUND : kick(engine, job);
}

/* A job can grow by a move, as when the new tube has a ttl. */
static bool may_enter(const struct engine *engine, const struct tube *tube)
{
    return !tube->policy || memory_has_margin(engine->memory, 0);
}

static enum result move(struct engine *engine, struct job *job, struct tube *tube)
{
    if (job->tube == tube)
        return RESULT_OK;
    struct target to = target_in_state(job, CAUSE_MOVED, job->state);
    to.tube = tube;
    to.deadline = job_deadline(job);
    return may_enter(engine, tube) ? change(engine, job, to) : RESULT_NO_ROOM;
}

static enum result retry(struct engine *engine, struct job *job, struct tube *unused)
{
    struct target to = target_in_state(job, CAUSE_RETRIED, JOB_READY);

    if (job->state == JOB_RESERVED || tags_waits_for_group(job))
        return RESULT_NOT_FOUND;
    to.delay = 0;
    to.tube =
        job_origin(job).length > 0 ? tube_acquire(engine, job_origin(job)) : tube_hold(job->tube);
    if (!to.tube)
        return RESULT_NO_ROOM;
    enum result result = change(engine, job, to);
    tube_release(engine, to.tube);
    return result;
}

static enum result discard(struct engine *engine, struct job *job, struct tube *unused)
{
    enum result result = group_fail(engine, job);
    if (result == RESULT_OK)
        transition_remove(engine, job);
    return result;
}

enum result engine_kick_job(struct engine *engine, uint64_t id)
{
    struct job *job = engine_find_job(engine, id);
    if (!job || (job->state != JOB_BURIED && job->state != JOB_DELAYED))
        return RESULT_NOT_FOUND;
    return kick(engine, job);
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
    return result;
}

enum result engine_retry_job(struct engine *engine, uint64_t id)
{
    struct job *job = engine_find_job(engine, id);
    return job ? retry(engine, job, NULL) : RESULT_NOT_FOUND;
}

enum result engine_pause(struct engine *engine, struct tube *tube, nanos duration)
{
    /* A pause keeps an otherwise unused tube in memory, so it must respect the limit. */
    bool adds_tube = duration > 0 && tube->references == tube->user_count;

    if (!transition_may_store(engine) || (adds_tube && !memory_has_room(engine->memory, 0)))
        return RESULT_NO_ROOM;
    tube->total_pauses++;
    tube_set_pause(engine, tube_hold(tube), duration, duration > 0 ? engine->now + duration : 0,
                   NEED_AGREED);
    tube_release(engine, tube);
    return RESULT_OK;
}

/* A flush of every state also takes the jobs that it has buried itself, by failing their group. */
static struct job *next_in_walk(struct bulk *bulk)
{
    struct job *job = walk_next(&bulk->walk);

    if (job || !bulk->has_failed_group || bulk->plan.states != UNRESERVED)
        return job;
    bulk->has_failed_group = false;
    walk_stop(&bulk->walk);
    walk_start(&bulk->walk, bulk->plan.tube, 1U << JOB_BURIED);
    return walk_next(&bulk->walk);
}

static enum result step(struct engine *engine, struct task *task)
{
    struct bulk *bulk = container_of(task, struct bulk, task);
    const struct plan *plan = &bulk->plan;

    for (uint64_t start = engine->work; engine_has_time(engine, start); engine->work++) {
        struct job *job = bulk->count == plan->bound ? NULL
                          : plan->head ? plan->head(plan->tube, __builtin_ctz(plan->states))
                                       : next_in_walk(bulk);
        if (!job)
            return RESULT_OK;
        if (!plan->head && job->id >= bulk->first_new_id)
            continue;

        enum result result = plan->act(engine, job, plan->target);
        bulk->has_failed_group |= result == RESULT_PENDING;
        if (result == RESULT_OK)
            bulk->count++;
        else if (result == RESULT_PENDING)
            walk_back(&bulk->walk, job);
        else if (result != RESULT_NOT_FOUND)
            return result;
        else if (plan->head)
            return RESULT_OK; /* jobs that wait for a group come last */
    }
    return RESULT_PENDING;
}

static void end(struct engine *engine, struct task *task, enum result result)
{
    struct bulk *bulk = container_of(task, struct bulk, task);

    if (task->client)
        engine->events->task_ended(task->client->owner, result, bulk->count);
    walk_stop(&bulk->walk);
    tube_release(engine, bulk->plan.tube);
    if (bulk->plan.target)
        tube_release(engine, bulk->plan.target);
    task_close(engine, task);
    memory_free(engine->memory, bulk, sizeof *bulk);
}

static enum result run(struct engine *engine, struct client *client, struct plan plan)
{
    static const struct task_type type = {step, end};
    struct bulk *bulk = memory_alloc(engine->memory, sizeof *bulk);

    if (!bulk || !task_open(engine, &bulk->task, &type)) {
        memory_free(engine->memory, bulk, sizeof *bulk);
        return RESULT_NO_ROOM;
    }
    bulk->plan = plan;
    bulk->count = 0;
    bulk->has_failed_group = false;
    bulk->first_new_id = engine->next_id;
    walk_start(&bulk->walk, tube_hold(plan.tube), plan.states);
    if (plan.target)
        tube_hold(plan.target);
    task_assign(&bulk->task, client);
    task_run(engine, &bulk->task);
    return RESULT_PENDING;
}

/* Walking the list is quicker than taking the head of a heap each time. The order matters only if
 * the bound leaves some jobs out, and the buried list is in order already. */
static struct plan plan_for(action *act, struct tube *tube, enum job_state state, uint64_t bound)
{
    bool needs_order = state != JOB_BURIED && bound < tube->counts.in_state[state];
    return (struct plan){act, tube, NULL, 1U << state, bound, needs_order ? tube_head : NULL};
}

enum result engine_kick(struct engine *engine, struct client *client, struct tube *tube,
                        enum job_state state, uint64_t bound, bool with_lanes)
{
    assert(state == JOB_BURIED || state == JOB_DELAYED);
    struct plan plan = plan_for(kick_unless_waiting, tube, state, bound);
    if (with_lanes && lanes_count(tube) > 0) {
        plan.head = lanes_head;
        plan.bound = min(bound, lanes_counts(tube)->in_state[state]);
    }
    return run(engine, client, plan);
}

enum result engine_move(struct engine *engine, struct client *client, struct tube *from,
                        struct text to, enum job_state state, uint64_t bound)
{
    assert(state != JOB_RESERVED);
    struct plan plan = plan_for(move, from, state, bound);
    plan.target = tube_acquire(engine, to);
    if (!plan.target)
        return RESULT_NO_ROOM;
    enum result result = run(engine, client, plan);
    tube_release(engine, plan.target);
    return result;
}

enum result engine_retry(struct engine *engine, struct client *client, struct tube *tube,
                         enum job_state state, uint64_t bound)
{
    assert(state != JOB_RESERVED);
    return run(engine, client, (struct plan){retry, tube, .states = 1U << state, .bound = bound});
}

enum result engine_flush(struct engine *engine, struct client *client, struct tube *tube,
                         enum job_state state)
{
    unsigned states = state == JOB_STATE_COUNT ? UNRESERVED : 1U << state;
    return run(engine, client, (struct plan){discard, tube, .states = states, .bound = UINT64_MAX});
}
