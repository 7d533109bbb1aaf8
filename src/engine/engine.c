#include "bookmarks.h"
#include "client_life.h"
#include "concurrency.h"
#include "defrag.h"
#include "engine/cursor.h"
#include "group_table.h"
#include "key_table.h"
#include "policy_change.h"
#include "task.h"
#include "transition.h"
#include "tube_timer.h"

#include <assert.h>

static bool open_parts(struct engine *engine)
{
    struct memory *memory = engine->memory;

    return table_init(&engine->tubes_by_name, memory) && table_init(&engine->watch_sets, memory) &&
           symbols_init(&engine->symbols, memory, engine->seed) &&
           symbols_init(&engine->dead_letter_names, memory, engine->seed) &&
           policy_rules_init(engine, &engine->rules) && key_table_open(engine) &&
           concurrency_open(engine) && group_table_open(engine) &&
           (engine->unclaimed = client_new(engine, NULL)) &&
           (engine->default_tube = tube_acquire(engine, text_of("default")));
}

struct engine *engine_new(struct memory *memory, nanos now, uint64_t seed)
{
    struct engine *engine = memory_alloc(memory, sizeof *engine);
    if (!engine)
        return NULL;
    *engine = (struct engine){.now = now, .memory = memory, .seed = seed, .next_id = 1};
    list_init(&engine->tubes);
    list_init(&engine->to_dispatch);
    list_init(&engine->tasks);
    list_init(&engine->waking_keys);
    list_init(&engine->done_groups);
    list_init(&engine->policy_changes);

    if (!open_parts(engine)) {
        engine_free(engine);
        return NULL;
    }
    engine->unclaimed->is_unclaimed = true;
    return engine;
}

/* Newest first, since those are at the back of their heaps, where nothing has to move. */
static void empty_tube(struct engine *engine, struct tube *tube)
{
    for (int state = 0; state < JOB_STATE_COUNT; state++) {
        while (!list_is_empty(&tube->jobs[state]))
            transition_remove(engine, container_of(tube->jobs[state].previous, struct job, link));
    }
    tube_set_rate_used(engine, tube, 0);
    tube_set_pause(engine, tube, 0, 0, NEED_OPTIONAL);
}

static void free_tubes(struct engine *engine)
{
    for (struct policy_rule *rule; (rule = policy_rules_next(&engine->rules, NULL));)
        policy_rules_remove(engine, &engine->rules, rule);

    /* Emptying one tube can let go of another, so all are held until all are empty. */
    list_for_each (link, &engine->tubes)
        tube_hold(container_of(link, struct tube, link));
    list_for_each (link, &engine->tubes)
        empty_tube(engine, container_of(link, struct tube, link));
    if (engine->default_tube)
        tube_release(engine, engine->default_tube);
    for (struct list *link; (link = list_pop(&engine->tubes));)
        tube_release(engine, container_of(link, struct tube, link));
}

void engine_free(struct engine *engine)
{
    assert(!engine->journal);
    engine->on_dead_letter = NULL;
    while (!list_is_empty(&engine->tasks)) {
        struct task *task = container_of(engine->tasks.next, struct task, link);
        task->type->end(engine, task, RESULT_PENDING);
    }
    while (engine->departing_count > 0)
        engine_tick(engine);
    engine->is_passive = true;
    defrag_stop(engine);
    bookmarks_free(engine);
    free_tubes(engine);

    if (engine->unclaimed)
        client_free(engine, engine->unclaimed);
    group_table_close(engine);
    concurrency_close(engine);
    key_table_close(engine);
    policy_rules_free(engine, &engine->rules);
    symbols_free(&engine->dead_letter_names);
    symbols_free(&engine->symbols);
    table_free(&engine->watch_sets, engine->memory);
    table_free(&engine->tubes_by_name, engine->memory);
    heap_free(&engine->timers, engine->memory);
    memory_free(engine->memory, engine, sizeof *engine);
}

void engine_tick(struct engine *engine)
{
    defrag_tick(engine);
    if (engine->is_passive) {
        policy_catch_up(engine);
        return;
    }
    engine_dispatch(engine);

    uint64_t start = engine->work;
    while (heap_top_key(&engine->timers) <= engine->now && engine_has_time(engine, start)) {
        engine->work++;
        struct timer *timer = container_of(heap_top(&engine->timers), struct timer, node);
        heap_change(&engine->timers, &timer->node, NEVER, NULL);
        timer->fire(engine, timer);
        engine_dispatch(engine);
    }
}

nanos engine_next_tick(const struct engine *engine)
{
    if (engine->defrag.stage != DEFRAG_IDLE)
        return engine->now;
    if (engine->is_passive)
        return policy_next_catch_up(engine);
    return list_is_empty(&engine->to_dispatch) ? heap_top_key(&engine->timers) : engine->now;
}
