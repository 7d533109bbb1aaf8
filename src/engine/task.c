#include "task.h"

#include "offers.h"

/* How often to look whether a congested disk has caught up. */
#define CONGESTION_RETRY MILLISECOND

/* Goes on to the next state, ready last: delayed jobs that become ready meanwhile are then still
 * found. The end mark keeps out whatever arrives later. False if no state is left. */
static bool enter_next_state(struct task *task)
{
    struct task_plan *plan = &task->plan;
    if (plan->states == 0)
        return false;
    task->state = 31 - __builtin_clz(plan->states);
    plan->states ^= 1U << task->state;

    struct list *jobs = &plan->tube->jobs[task->state];
    list_remove(&task->end.link);
    mark_move_after(&task->cursor, jobs);
    list_append(jobs, &task->end.link);
    /* Buried jobs are listed in the order of their queue; the others only in order of arrival. */
    task->from_head =
        task->state != JOB_BURIED && plan->bound < plan->tube->counts.in_state[task->state];
    return true;
}

static struct job *next_job(struct task *task)
{
    do {
        if (task->from_head)
            return tube_head(task->plan.tube, task->state);
        struct job *job = mark_next_job(&task->cursor.link, &task->end.link);
        if (job) {
            mark_move_after(&task->cursor, &job->link);
            return job;
        }
    } while (enter_next_state(task));
    return NULL;
}

static enum result run_slice(struct engine *engine, struct task *task)
{
    for (uint64_t start = engine->work; engine_has_time(engine, start); engine->work++) {
        struct job *job = task->count < task->plan.bound ? next_job(task) : NULL;
        if (!job)
            return RESULT_OK;
        if (job->id >= task->first_new_id && !task->from_head)
            continue;
        enum result result = task->plan.visit(engine, job, task->plan.target);
        if (result != RESULT_OK)
            return result;
        task->count++;
    }
    return RESULT_PENDING;
}

static void finish(struct engine *engine, struct task *task, enum result result)
{
    list_remove(&task->cursor.link);
    list_remove(&task->end.link);
    if (task->plan.finish)
        task->plan.finish(engine, task->plan.tube, result);
    if (task->client) {
        task->client->is_busy = false;
        engine->events->task_ended(task->client->owner, result, task->count);
    }

    tube_release(engine, task->plan.tube);
    if (task->plan.target)
        tube_release(engine, task->plan.target);
    timer_close(engine, &task->timer);
    memory_free(engine->memory, task, sizeof *task);
    engine->unfinished--;
}

static void on_timer(struct engine *engine, struct timer *timer)
{
    struct task *task = container_of(timer, struct task, timer);

    if (engine->journal && engine->journal->congested) {
        timer_fire_by(engine, timer, engine->now + CONGESTION_RETRY);
        return;
    }
    enum result result = run_slice(engine, task);
    if (result == RESULT_PENDING)
        timer_fire_by(engine, timer, engine->now);
    else
        finish(engine, task, result);
}

struct task *task_new(struct engine *engine, struct client *client, const struct task_plan *plan)
{
    struct task *task = memory_alloc(engine->memory, sizeof *task);
    if (!task)
        return NULL;
    *task = (struct task){.plan = *plan, .client = client, .first_new_id = engine->next_id};
    if (!timer_open(engine, &task->timer, on_timer)) {
        memory_free(engine->memory, task, sizeof *task);
        return NULL;
    }

    /* Next to each other and in no tube, the marks enclose no job. */
    list_insert_after(&mark_init(&task->cursor)->link, &mark_init(&task->end)->link);
    tube_hold(plan->tube);
    if (plan->target)
        tube_hold(plan->target);
    client->is_busy = true;
    client->task = task;
    engine->unfinished++;
    return task;
}

enum result task_start(struct engine *engine, struct task *task)
{
    on_timer(engine, &task->timer);
    offers_dispatch(engine);
    return RESULT_PENDING;
}

enum result task_fail(struct engine *engine, struct task *task, enum result result)
{
    finish(engine, task, result);
    return RESULT_PENDING;
}
