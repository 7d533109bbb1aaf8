#include "dispatch.h"
#include "engine/cursor.h"
#include "lane.h"
#include "policy_change.h"
#include "policy_failure.h"
#include "policy_limits.h"
#include "policy_tube.h"
#include "ready.h"
#include "tags.h"
#include "transition.h"
#include "tube_timer.h"

#include <assert.h>

/* A rate that has been used for less far ahead than this is not worth a record. */
#define RATE_WORTH_RECORDING (2 * SECOND)

struct tube *tube_find(const struct engine *engine, struct text name)
{
    table_for_each_match (node, &engine->tubes_by_name, table_hash(name, engine->seed)) {
        struct tube *tube = container_of(node, struct tube, by_name);
        if (text_equals(tube_name(tube), name))
            return tube;
    }
    return NULL;
}

struct job *tube_head(const struct tube *tube, enum job_state state)
{
    if (state == JOB_READY && ready_head(tube))
        return ready_head(tube);
    if (state == JOB_DELAYED && tube->delayed.count > 0)
        return container_of(heap_top(&tube->delayed), struct job, node);
    return cursor_next_job(&tube->jobs[state], &tube->jobs[state]);
}

static void record(struct engine *engine, struct tube *tube, enum journal_need need)
{
    if (engine->journal)
        engine->journal->item_changed(engine->journal, &tube->item, need);
    tube->is_in_journal = engine->journal;
}

/* A pause or a used rate holds a reference to the tube, and needs its record, until it is over. */
static void review_hold(struct engine *engine, struct tube *tube)
{
    bool is_held = tube->paused_until > 0 || tube->rate_used_until > 0;

    tube->references += is_held - tube->is_held_by_timer;
    tube->is_held_by_timer = is_held;
    if (is_held || !tube->is_in_journal)
        return;
    if (engine->journal)
        engine->journal->item_removed(engine->journal, &tube->item);
    tube->is_in_journal = false;
}

void tube_set_pause(struct engine *engine, struct tube *tube, nanos duration, nanos until,
                    enum journal_need need)
{
    tube->pause = duration;
    tube->paused_until = until;
    if (until > 0)
        timer_fire_by(engine, &tube->timer, until);
    record(engine, tube, need);
    review_hold(engine, tube);
    dispatch_note_change(engine, tube);
}

void tube_set_rate_used(struct engine *engine, struct tube *tube, nanos until)
{
    tube->rate_used_until = until;
    if (until > 0)
        timer_fire_by(engine, &tube->timer, policy_next_rate_event(engine, tube));
    if (!engine->is_passive &&
        (until > engine->now + RATE_WORTH_RECORDING || (until == 0 && tube->is_in_journal)))
        record(engine, tube, NEED_OPTIONAL);
    review_hold(engine, tube);
}

static void end_delays(struct engine *engine, struct tube *tube)
{
    uint64_t start = engine->work;
    while (heap_top_key(&tube->delayed) <= engine->now && engine_has_time(engine, start)) {
        struct job *job = tube_head(tube, JOB_DELAYED);
        struct target to = target_at(engine, job, CAUSE_DELAY_ENDED, heap_top_key(&tube->delayed));
        transition_apply(engine, job, &to);
    }
    if (heap_top_key(&tube->delayed) < TAGS_WAITING_KEY)
        timer_fire_by(engine, &tube->timer, heap_top_key(&tube->delayed));
}

static void on_timer(struct engine *engine, struct timer *timer)
{
    struct tube *tube = tube_hold(container_of(timer, struct tube, timer));

    if (tube->paused_until > engine->now)
        timer_fire_by(engine, timer, tube->paused_until);
    else if (tube->paused_until > 0)
        tube_set_pause(engine, tube, 0, 0, NEED_OPTIONAL);

    if (tube->rate_used_until > 0 && policy_next_rate_event(engine, tube) > engine->now)
        timer_fire_by(engine, timer, policy_next_rate_event(engine, tube));
    else if (tube->rate_used_until > 0)
        tube_set_rate_used(engine, tube, 0);

    end_delays(engine, tube);
    if (tube->policy)
        policy_expire_some(engine, tube);
    policy_drop_if_unused(engine, tube);
    dispatch_note_change(engine, tube);
    tube_release(engine, tube);
}

static struct tube *create(struct engine *engine, struct text name)
{
    assert(name_is_valid(name));
    size_t size = tube_allocation_size(name.length);
    struct tube *tube = memory_alloc(engine->memory, size);
    if (!tube)
        return NULL;
    *tube = (struct tube){.item.kind = ITEM_TUBE, .name_length = (uint8_t)name.length};
    if (!timer_open(engine, &tube->timer, on_timer)) {
        memory_free(engine->memory, tube, size);
        return NULL;
    }

    *(char *)mempcpy(tube->name, name.data, name.length) = '\0';
    for (int state = 0; state < JOB_STATE_COUNT; state++)
        list_init(&tube->jobs[state]);
    list_init(&tube->waiters);
    list_init(&tube->listeners);
    list_init(&tube->dispatch_link);
    list_append(&engine->tubes, &tube->link);
    table_insert(&engine->tubes_by_name, engine->memory, &tube->by_name,
                 table_hash(name, engine->seed));
    return tube;
}

struct tube *tube_acquire(struct engine *engine, struct text name)
{
    struct tube *tube = engine->recent_tube;

    if (!tube || !text_equals(tube_name(tube), name))
        tube = engine->recent_tube = tube_find(engine, name);
    if (tube)
        return tube_hold(tube);
    if (!(engine->is_passive ||
          memory_has_margin(engine->memory, tube_allocation_size(name.length))) ||
        !(tube = create(engine, name)))
        return NULL;

    tube_hold(tube);
    if (engine->rules.by_name.count == 0 || policy_will_catch_up(engine) ||
        policy_refresh(engine, tube, &(bool){false}))
        return tube;
    tube_release(engine, tube);
    return NULL;
}

static void destroy(struct engine *engine, struct tube *tube)
{
    assert(tube_job_count(tube) == 0 && !tube->is_held_by_timer);
    engine->recent_tube = NULL;
    lane_set_parent(engine, tube, NULL);
    policy_free(engine, tube);
    for (int state = 0; state < JOB_STATE_COUNT; state++) {
        while (list_pop(&tube->jobs[state]))
            continue; /* cursors that are still about */
    }
    list_remove(&tube->dispatch_link);
    list_remove(&tube->link);
    table_remove(&engine->tubes_by_name, engine->memory, &tube->by_name);
    timer_close(engine, &tube->timer);
    ready_free(engine, tube);
    heap_free(&tube->delayed, engine->memory);
    memory_free(engine->memory, tube, tube_allocation_size(tube->name_length));
}

void tube_release(struct engine *engine, struct tube *tube)
{
    assert(tube->references > 0);
    if (--tube->references == 0)
        destroy(engine, tube);
}
