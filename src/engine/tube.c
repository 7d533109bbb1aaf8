#include "mark.h"
#include "offers.h"
#include "pause.h"
#include "policy_rules.h"
#include "transition.h"

#include <assert.h>

static size_t allocation_size(size_t name_length)
{
    return sizeof(struct tube) + name_length + 1;
}

struct tube *tube_find(const struct engine *engine, struct text name)
{
    struct table_node *node = table_first(&engine->tubes_by_name, table_hash(name, engine->seed));
    for (; node; node = table_next(node)) {
        struct tube *tube = container_of(node, struct tube, by_name);
        if (text_equals(tube_name(tube), name))
            return tube;
    }
    return NULL;
}

struct job *tube_head(const struct tube *tube, enum job_state state)
{
    if (state == JOB_RESERVED || state == JOB_BURIED)
        return mark_next_job(&tube->jobs[state], &tube->jobs[state]);
    struct heap_node *top = heap_top(state == JOB_READY ? &tube->ready : &tube->delayed);
    return top ? container_of(top, struct job, node) : NULL;
}

void tube_set_pause(struct engine *engine, struct tube *tube, nanos duration, nanos until)
{
    tube->pause = duration;
    tube->paused_until = until;
    if (until > 0) {
        timer_fire_by(engine, &tube->timer, until);
    } else {
        offers_add(engine, tube);
        tube->references -= tube->held_by_pause;
        tube->held_by_pause = false;
    }
    if (engine->journal)
        engine->journal->tube_changed(engine->journal, tube);
}

static void on_timer(struct engine *engine, struct timer *timer)
{
    struct tube *tube = tube_hold(container_of(timer, struct tube, timer));

    if (tube->paused_until > engine->now)
        timer_fire_by(engine, timer, tube->paused_until);
    else if (tube->paused_until > 0)
        tube_set_pause(engine, tube, 0, 0);

    uint64_t start = engine->work;
    while (heap_top_key(&tube->delayed) <= engine->now && engine_has_time(engine, start))
        transition_end_delay(engine, tube_head(tube, JOB_DELAYED));
    timer_fire_by(engine, timer, heap_top_key(&tube->delayed));

    if (tube->policy)
        policy_tick(engine, tube);
    offers_add(engine, tube);
    tube_release(engine, tube);
}

static struct tube *create(struct engine *engine, struct text name)
{
    assert(name_is_valid(name));
    size_t size = allocation_size(name.length);
    struct tube *tube = memory_alloc(engine->memory, size);
    if (!tube)
        return NULL;
    *tube = (struct tube){.name_length = (uint8_t)name.length};
    if (!timer_open(engine, &tube->timer, on_timer)) {
        memory_free(engine->memory, tube, size);
        return NULL;
    }

    *(char *)mempcpy(tube->name, name.data, name.length) = '\0';
    for (int state = 0; state < JOB_STATE_COUNT; state++)
        list_init(&tube->jobs[state]);
    list_init(&tube->watches);
    list_init(&tube->waiters);
    list_init(&tube->offer_link);
    list_init(&tube->slot.link);
    list_append(&engine->tubes, &tube->link);
    table_insert(&engine->tubes_by_name, engine->memory, &tube->by_name,
                 table_hash(name, engine->seed));
    return tube;
}

struct tube *tube_acquire(struct engine *engine, struct text name)
{
    struct tube *tube = tube_find(engine, name);
    if (!tube && memory_has_room(engine->memory, allocation_size(name.length) + ENGINE_HEADROOM))
        tube = create(engine, name);
    return tube ? tube_hold(tube) : NULL;
}

static void destroy(struct engine *engine, struct tube *tube)
{
    assert(tube_job_count(tube) == 0 && !tube->policy);
    if (tube->paused_until > 0)
        tube_set_pause(engine, tube, 0, 0);
    for (int state = 0; state < JOB_STATE_COUNT; state++) {
        while (list_pop(&tube->jobs[state]))
            continue; /* the marks of cursors that are still about */
    }
    list_remove(&tube->offer_link);
    list_remove(&tube->slot.link);
    list_remove(&tube->link);
    table_remove(&engine->tubes_by_name, engine->memory, &tube->by_name);
    timer_close(engine, &tube->timer);
    heap_free(&tube->ready, engine->memory);
    heap_free(&tube->delayed, engine->memory);
    memory_free(engine->memory, tube, allocation_size(tube->name_length));
}

void tube_release(struct engine *engine, struct tube *tube)
{
    assert(tube->references > 0);
    if (--tube->references == 0)
        destroy(engine, tube);
}
