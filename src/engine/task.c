#include "task.h"

/* How often to look whether a congested disk has caught up. */
#define CONGESTION_RETRY MILLISECOND

/* Where every reply waits for all earlier changes, a task's last slice must be within this many
 * bytes of being committed. What others have appended since does not count, or they could starve
 * it. */
enum { MOST_UNCOMMITTED = 256 * 1024 };

uint64_t task_journal_position(const struct engine *engine)
{
    return engine->journal ? engine->journal->appended : 0;
}

static bool is_congested(const struct journal *journal, uint64_t position)
{
    return journal->congested ||
           (journal->holds_all_replies && position > journal->committed + MOST_UNCOMMITTED);
}

bool task_defer_if_congested(struct engine *engine, struct timer *timer, uint64_t position)
{
    if (!engine->journal || !is_congested(engine->journal, position))
        return false;
    timer_fire_by(engine, timer, engine->now + CONGESTION_RETRY);
    return true;
}

void task_resume(struct engine *engine, struct task *task)
{
    timer_fire_by(engine, &task->timer, task->resume_at);
}

void task_run(struct engine *engine, struct task *task)
{
    if (task_defer_if_congested(engine, &task->timer, task->position))
        return;
    enum result result = task->type->step(engine, task);
    if (result == RESULT_PENDING) {
        task->position = task_journal_position(engine);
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
