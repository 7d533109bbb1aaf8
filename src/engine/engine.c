#include "bookmarks.h"
#include "key_table.h"
#include "offers.h"
#include "pause.h"
#include "policy_rules.h"
#include "transition.h"

#include <assert.h>

struct engine *engine_new(struct memory *memory, nanos now, uint64_t seed)
{
    struct engine *engine = memory_alloc(memory, sizeof *engine);
    if (!engine)
        return NULL;
    *engine = (struct engine){.now = now, .memory = memory, .seed = seed, .next_id = 1};
    list_init(&engine->tubes);
    list_init(&engine->offers);

    if (table_init(&engine->tubes_by_name, memory) && key_table_open(engine))
        engine->default_tube = tube_acquire(engine, text_of("default"));
    if (!engine->default_tube) {
        engine_free(engine);
        return NULL;
    }
    return engine;
}

/* From the back of a heap, where nothing has to move. */
static void remove_jobs(struct engine *engine, const struct heap *heap)
{
    while (heap->count > 0)
        transition_remove(engine,
                          container_of(heap->entries[heap->count - 1].node, struct job, node));
}

static void empty_tube(struct engine *engine, struct tube *tube)
{
    remove_jobs(engine, &tube->ready);
    remove_jobs(engine, &tube->delayed);
    for (struct job *job; (job = tube_head(tube, JOB_BURIED));)
        transition_remove(engine, job);
    tube_set_pause(engine, tube, 0, 0);
    if (tube->policy)
        policy_free(engine, tube);
}

void engine_free(struct engine *engine)
{
    assert(!engine->journal);
    while (engine->unfinished > 0) {
        engine->now = latest(engine->now, engine_next_tick(engine));
        engine_tick(engine);
    }
    bookmarks_free(engine);

    /* Emptying one tube can let go of another, so all are held until all are empty. */
    list_for_each (link, &engine->tubes)
        tube_hold(container_of(link, struct tube, link));
    list_for_each (link, &engine->tubes)
        empty_tube(engine, container_of(link, struct tube, link));
    if (engine->default_tube)
        tube_release(engine, engine->default_tube);
    for (struct list *link; (link = list_pop(&engine->tubes));)
        tube_release(engine, container_of(link, struct tube, link));

    key_table_close(engine);
    table_free(&engine->tubes_by_name, engine->memory);
    heap_free(&engine->timers, engine->memory);
    memory_free(engine->memory, engine, sizeof *engine);
}

void engine_tick(struct engine *engine)
{
    uint64_t start = engine->work;
    while (engine_next_tick(engine) <= engine->now && engine_has_time(engine, start)) {
        engine->work++;
        struct timer *timer = container_of(heap_top(&engine->timers), struct timer, node);
        heap_change(&engine->timers, &timer->node, NEVER, NULL);
        timer->fire(engine, timer);
        offers_dispatch(engine);
    }
}
