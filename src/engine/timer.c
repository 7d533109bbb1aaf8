#include "engine/engine.h"

bool timer_open(struct engine *engine, struct timer *timer,
                void (*fire)(struct engine *, struct timer *))
{
    if (!heap_reserve(&engine->timers, engine->memory, engine->timers.count + 1))
        return false;
    timer->fire = fire;
    heap_push(&engine->timers, &timer->node, NEVER, NULL);
    return true;
}

void timer_close(struct engine *engine, struct timer *timer)
{
    heap_remove(&engine->timers, &timer->node, NULL);
    heap_shrink(&engine->timers, engine->memory, engine->timers.count);
}

void timer_fire_by(struct engine *engine, struct timer *timer, nanos deadline)
{
    /* Work that is already late queues behind what else is due, so that a backlog starves none. */
    deadline = latest(deadline, engine->now);
    if (deadline < heap_key(&engine->timers, &timer->node))
        heap_change(&engine->timers, &timer->node, deadline, NULL);
}
