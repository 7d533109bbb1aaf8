#include "tube_walk.h"

#include "engine/lanes.h"

static struct tube *hold_at(struct list *link)
{
    return tube_hold(container_of(link, struct tube, link));
}

void tube_walk_begin(struct tube_walk *walk, struct engine *engine)
{
    *walk = (struct tube_walk){hold_at(engine->tubes.next), hold_at(engine->tubes.previous)};
}

void tube_walk_advance(struct tube_walk *walk, struct engine *engine)
{
    struct tube *passed = walk->current;
    if (passed == walk->last) {
        tube_walk_end(walk, engine);
        return;
    }
    walk->current = hold_at(passed->link.next);
    tube_release(engine, passed);
}

void tube_walk_end(struct tube_walk *walk, struct engine *engine)
{
    if (!walk->current)
        return;
    tube_release(engine, walk->current);
    tube_release(engine, walk->last);
    *walk = (struct tube_walk){0};
}

nanos tube_next_ready_age(const struct engine *engine, const struct tube *tube)
{
    const struct job *job = lanes_head(tube, JOB_READY);
    return job ? elapsed(job_since(job), engine->now) : 0;
}

uint32_t tube_worker_count(const struct tube *tube)
{
    const struct tube *parent = lanes_parent(tube);
    return tube->worker_count + (parent ? parent->worker_count : 0);
}
