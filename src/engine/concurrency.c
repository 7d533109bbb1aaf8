#include "concurrency.h"

#include "dispatch.h"
#include "ready.h"
#include "tags.h"

/* A key that is spread over no more tubes than this is served in exact order of priority. */
enum { WOKEN_AT_ONCE = 16 };

/* Long enough for the worker that freed a slot to ask for its next job. */
#define WAKING_DELAY MILLISECOND

static struct job *job_of(const struct heap_node *node)
{
    return container_of(node, struct job_tags, node)->job;
}

static bool has_lower_id(const struct heap_node *a, const struct heap_node *b)
{
    return job_of(a)->id < job_of(b)->id;
}

static struct concurrency_queue *queue_of(const struct heap_node *node)
{
    return container_of(node, struct concurrency_queue, parked_node);
}

static bool has_earlier_turn(const struct heap_node *a, const struct heap_node *b)
{
    return queue_of(a)->turn < queue_of(b)->turn;
}

static void withdraw(struct concurrency_queue *queue)
{
    if (queue->offered)
        ready_withdraw(queue->tube, queue->offered);
    queue->offered = NULL;
}

static void unpark(struct concurrency_queue *queue)
{
    if (queue->is_parked)
        heap_remove(&queue->key->parked, &queue->parked_node, has_earlier_turn);
    queue->is_parked = false;
}

static void offer_or_park(struct engine *engine, struct concurrency_queue *queue)
{
    struct job *head = queue->ready.heap.count > 0 ? job_of(heap_top(&queue->ready.heap)) : NULL;

    unpark(queue);
    if (head && concurrency_is_at_limit(queue->key)) {
        heap_push(&queue->key->parked, &queue->parked_node, head->priority, has_earlier_turn);
        queue->is_parked = true;
        head = NULL;
    }
    if (head != queue->offered) {
        withdraw(queue);
        if ((queue->offered = head))
            ready_offer(queue->tube, head);
        dispatch_note_change(engine, queue->tube);
    }
    engine->work++;
}

static bool has_queue_to_wake(const struct concurrency_key *key)
{
    return key->parked.count > 0 && !concurrency_is_at_limit(key);
}

static void wake(struct engine *engine, struct concurrency_key *key)
{
    for (int i = 0; i < WOKEN_AT_ONCE && has_queue_to_wake(key); i++)
        offer_or_park(engine, queue_of(heap_top(&key->parked)));

    list_remove(&key->waking_link);
    if (has_queue_to_wake(key)) {
        list_append(&engine->waking_keys, &key->waking_link);
        timer_fire_by(engine, &engine->waking_timer, engine->now + WAKING_DELAY);
    }
}

static void on_waking_timer(struct engine *engine, struct timer *timer)
{
    uint64_t start = engine->work;
    while (!list_is_empty(&engine->waking_keys) && engine_has_time(engine, start))
        wake(engine, container_of(engine->waking_keys.next, struct concurrency_key, waking_link));
    if (!list_is_empty(&engine->waking_keys))
        timer_fire_by(engine, timer, engine->now);
}

nanos concurrency_next_waking(const struct engine *engine)
{
    return list_is_empty(&engine->waking_keys) ? NEVER : engine->now + WAKING_DELAY;
}

void concurrency_update(struct engine *engine, struct concurrency_queue *queue)
{
    offer_or_park(engine, queue);
    wake(engine, queue->key);
}

void concurrency_set_limit(struct engine *engine, struct concurrency_key *key, uint32_t limit)
{
    key->limit = limit;
    wake(engine, key);
}

void concurrency_enter(struct job *job)
{
    struct concurrency_queue *queue = tags_queue(job);

    if (job->state == JOB_READY) {
        heap_push(&queue->ready.heap, &job_tags(job)->node, ready_key(&queue->ready, job),
                  has_lower_id);
    } else if (job->state == JOB_RESERVED) {
        unpark(queue);
        queue->turn = ++queue->key->last_turn;
        queue->key->reserved_count++;
    }
}

void concurrency_leave(struct job *job)
{
    struct concurrency_queue *queue = tags_queue(job);

    if (job == queue->offered)
        withdraw(queue);
    if (job->state == JOB_READY)
        heap_remove(&queue->ready.heap, &job_tags(job)->node, has_lower_id);
    else if (job->state == JOB_RESERVED)
        queue->key->reserved_count--;
}

/* NULL if memory ran out. */
static struct concurrency_key *find_or_make_key(struct engine *engine, struct text name)
{
    uint64_t hash = table_hash(name, engine->seed);
    table_for_each_match (node, &engine->concurrency_keys, hash) {
        struct concurrency_key *key = container_of(node, struct concurrency_key, by_name);
        if (text_equals(concurrency_key_name(key), name))
            return key;
    }

    struct concurrency_key *key = memory_alloc(engine->memory, sizeof *key + name.length);
    if (!key)
        return NULL;
    *key = (struct concurrency_key){.limit = 1, .name_length = (uint8_t)name.length};
    memcpy(key->name, name.data, name.length);
    list_init(&key->waking_link);
    table_insert(&engine->concurrency_keys, engine->memory, &key->by_name, hash);
    return key;
}

static void free_key_if_unused(struct engine *engine, struct concurrency_key *key)
{
    heap_shrink(&key->parked, engine->memory, key->queue_count);
    if (key->queue_count > 0)
        return;
    list_remove(&key->waking_link);
    table_remove(&engine->concurrency_keys, engine->memory, &key->by_name);
    heap_free(&key->parked, engine->memory);
    memory_free(engine->memory, key, sizeof *key + key->name_length);
}

static uint64_t hash_of(const struct engine *engine, const struct concurrency_key *key,
                        const struct tube *tube)
{
    return table_hash_pair(key->by_name.hash, tube->by_name.hash, engine->seed);
}

static struct concurrency_queue *
find_queue(const struct engine *engine, const struct concurrency_key *key, const struct tube *tube)
{
    if (key->queue_count == 0 || (key->near_queue && key->near_queue->tube == tube))
        return key->near_queue;
    table_for_each_match (node, &engine->concurrency_queues, hash_of(engine, key, tube)) {
        struct concurrency_queue *queue =
            container_of(node, struct concurrency_queue, by_key_and_tube);
        if (queue->key == key && queue->tube == tube)
            return queue;
    }
    return NULL;
}

/* NULL if memory ran out. */
static struct concurrency_queue *make_queue(struct engine *engine, struct concurrency_key *key,
                                            struct tube *tube)
{
    if (!heap_reserve(&key->parked, engine->memory, key->queue_count + 1))
        return NULL;
    struct concurrency_queue *queue = memory_alloc(engine->memory, sizeof *queue);
    if (!queue)
        return NULL;
    *queue = (struct concurrency_queue){.key = key, .tube = tube, .turn = ++key->last_turn};
    if (key->near_queue)
        table_insert(&engine->concurrency_queues, engine->memory, &queue->by_key_and_tube,
                     hash_of(engine, key, tube));
    else
        key->near_queue = queue;
    key->queue_count++;
    return queue;
}

struct concurrency_queue *concurrency_acquire(struct engine *engine, struct text name,
                                              struct tube *tube)
{
    struct concurrency_key *key = find_or_make_key(engine, name);
    if (!key)
        return NULL;
    struct concurrency_queue *queue = find_queue(engine, key, tube);
    if (!queue && !(queue = make_queue(engine, key, tube))) {
        free_key_if_unused(engine, key);
        return NULL;
    }
    if (!heap_reserve(&queue->ready.heap, engine->memory, ++queue->job_count)) {
        concurrency_release(engine, queue);
        return NULL;
    }
    return queue;
}

void concurrency_release(struct engine *engine, struct concurrency_queue *queue)
{
    struct concurrency_key *key = queue->key;

    heap_shrink(&queue->ready.heap, engine->memory, --queue->job_count);
    if (queue->job_count > 0)
        return;
    if (queue == key->near_queue)
        key->near_queue = NULL;
    else
        table_remove(&engine->concurrency_queues, engine->memory, &queue->by_key_and_tube);
    heap_free(&queue->ready.heap, engine->memory);
    memory_free(engine->memory, queue, sizeof *queue);
    key->queue_count--;
    free_key_if_unused(engine, key);
}

bool concurrency_open(struct engine *engine)
{
    return table_init(&engine->concurrency_keys, engine->memory) &&
           table_init(&engine->concurrency_queues, engine->memory) &&
           timer_open(engine, &engine->waking_timer, on_waking_timer);
}

void concurrency_close(struct engine *engine)
{
    table_free(&engine->concurrency_keys, engine->memory);
    table_free(&engine->concurrency_queues, engine->memory);
}
