#include "task.h"

/* How often to look whether a congested disk has caught up. */
#define CONGESTION_RETRY MILLISECOND

/* A task may have this many bytes uncommitted while the log is congested, or where every reply
 * waits for all earlier changes. Only its own count, or busy producers would starve it. */
enum { MOST_UNCOMMITTED = 256 * 1024 };

bool task_begin_slice(struct engine *engine, struct timer *timer, struct task_pace *pace)
{
    const struct journal *journal = engine->journal;

    if (!journal)
        return true;
    if (pace->position <= journal->committed)
        pace->uncommitted = 0;
    if ((journal->congested || journal->holds_all_replies) &&
        pace->uncommitted > MOST_UNCOMMITTED) {
        timer_fire_by(engine, timer, engine->now + CONGESTION_RETRY);
        return false;
    }
    pace->position = journal->appended;
    return true;
}

void task_end_slice(const struct engine *engine, struct task_pace *pace)
{
    if (!engine->journal)
        return;
    pace->uncommitted += engine->journal->appended - pace->position;
    pace->position = engine->journal->appended;
}

void task_resume(struct engine *engine, struct task *task)
{
    timer_fire_by(engine, &task->timer, task->resume_at);
}

void task_run(struct engine *engine, struct task *task)
{
    if (!task_begin_slice(engine, &task->timer, &task->pace))
        return;
    enum result result = task->type->step(engine, task);
    if (result == RESULT_PENDING) {
        task_end_slice(engine, &task->pace);
        task_resume(engine, task);
        return;
    }
    if (task->client)
        task->client->is_busy = false;
    task->type->end(engine, task, result);
}

static void on_timer(struct engine *engine, struct timer *timer)
{
    task_run(engine, container_of(timer, struct task, timer));
}

bool task_open(struct engine *engine, struct task *task, const struct task_type *type)
{
    *task = (struct task){.type = type};
    if (!timer_open(engine, &task->timer, on_timer))
        return false;
    list_append(&engine->tasks, &task->link);
    return true;
}

void task_close(struct engine *engine, struct task *task)
{
    list_remove(&task->link);
    timer_close(engine, &task->timer);
}

void task_assign(struct task *task, struct client *client)
{
    task->client = client;
    if (client) {
        client->is_busy = true;
        client->task = task;
    }
}
