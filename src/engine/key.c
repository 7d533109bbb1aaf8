#include "engine/restore.h"
#include "history.h"
#include "key_table.h"

#include <assert.h>

static size_t allocation_size(size_t name_length, size_t tube_length)
{
    return sizeof(struct key) + name_length + tube_length;
}

static struct key *key_new(struct engine *engine, struct text tube, struct text name,
                           nanos memory_span)
{
    assert(name.length <= NAME_MAX_LENGTH && tube.length <= NAME_MAX_LENGTH);
    struct key *key = memory_alloc(engine->memory, allocation_size(name.length, tube.length));
    if (!key)
        return NULL;
    *key = (struct key){
        .by_name.node.hash = table_hash(name, table_hash(tube, engine->seed)),
        .memory_span = memory_span,
        .name_length = (uint8_t)name.length,
        .tube_length = (uint8_t)tube.length,
    };
    memcpy(mempcpy(key->names, name.data, name.length), tube.data, tube.length);
    list_init(&key->slot.link);
    return key;
}

void key_free(struct engine *engine, struct key *key)
{
    if (key)
        memory_free(engine->memory, key, allocation_size(key->name_length, key->tube_length));
}

bool key_attach(struct engine *engine, struct job *job, struct text tube, struct text name,
                nanos memory_span)
{
    assert(job->state == JOB_DETACHED && !job_key(job));
    return history_ensure(engine, job) &&
           (job->history->key = key_new(engine, tube, name, memory_span));
}

static bool reserve_expiry(struct engine *engine)
{
    return heap_reserve(&engine->key_expiry, engine->memory, engine->lasting_keys + 1);
}

/* A published key with the same name and tube: one that has a job, or else one that has none. */
static struct key *find_equal(const struct engine *engine, const struct key *key, bool with_job)
{
    struct table_node *node = table_first(&engine->keys, key->by_name.node.hash);
    for (; node; node = table_next(node)) {
        struct key *other = container_of(node, struct key, by_name.node);
        if ((other->job != NULL) == with_job && text_equals(key_name(other), key_name(key)) &&
            text_equals(key_tube_name(other), key_tube_name(key)))
            return other;
    }
    return NULL;
}

static void publish(struct engine *engine, struct key *key)
{
    struct key *equal = find_equal(engine, key, key->job);
    twin_insert(&engine->keys, engine->memory, &key->by_name, key->by_name.node.hash,
                equal ? &equal->by_name : NULL);
    engine->lasting_keys += key->memory_span > 0;
}

static void unpublish(struct engine *engine, struct key *key)
{
    twin_remove(&engine->keys, engine->memory, &key->by_name);
    engine->lasting_keys -= key->memory_span > 0;
}

static void withdraw(struct engine *engine, struct key *key)
{
    unpublish(engine, key);
    heap_shrink(&engine->key_expiry, engine->memory, engine->lasting_keys);
    key_free(engine, key);
}

static void forget(struct engine *engine, struct key *key)
{
    if (engine->journal)
        engine->journal->key_forgotten(engine->journal, key);
    list_remove(&key->slot.link);
    heap_remove(&engine->key_expiry, &key->expiry, NULL);
    withdraw(engine, key);
    engine->work++;
}

const struct key *key_find_earlier(struct engine *engine, const struct key *key)
{
    const struct key *earlier = find_equal(engine, key, true);
    if (earlier)
        return earlier;
    earlier = find_equal(engine, key, false);
    return earlier && key_deadline(engine, earlier) > engine->now ? earlier : NULL;
}

/* Publishes the key without a job. It takes the place of any remembered equal. */
static void remember(struct engine *engine, struct key *key, nanos deadline)
{
    struct key *earlier = find_equal(engine, key, false);
    if (earlier)
        forget(engine, earlier);
    key->job = NULL;
    publish(engine, key);
    heap_push(&engine->key_expiry, &key->expiry, deadline, NULL);
    timer_fire_by(engine, &engine->key_timer, deadline);
    if (engine->journal)
        engine->journal->key_remembered(engine->journal, key);
}

void key_publish(struct engine *engine, struct job *job)
{
    struct key *key = job_key(job);
    key->job = job;
    key->job_id = job->id;
    publish(engine, key);
}

bool key_prepare(struct engine *engine, struct job *job, const struct tube *tube)
{
    struct key *key = job_key(job);
    if (job->state == JOB_DETACHED)
        return key->memory_span == 0 || reserve_expiry(engine);

    struct key *moved = key_new(engine, tube_name(tube), key_name(key), key->memory_span);
    if (!moved)
        return false;
    withdraw(engine, key);
    job->history->key = moved;
    key_publish(engine, job);
    return true;
}

void key_outlive(struct engine *engine, struct job *job)
{
    struct key *key = job_key(job);
    job->history->key = NULL;
    if (key->memory_span > 0) {
        unpublish(engine, key);
        remember(engine, key, engine->now + key->memory_span);
    } else {
        withdraw(engine, key);
    }
}

struct key *restore_key(struct engine *engine, struct text tube, struct text name, uint64_t job_id,
                        nanos deadline)
{
    struct key *key = reserve_expiry(engine) ? key_new(engine, tube, name, NEVER) : NULL;
    if (!key)
        return NULL;
    key->job_id = job_id;
    remember(engine, key, deadline);
    return key;
}

static void forget_soonest(struct engine *engine)
{
    forget(engine, container_of(heap_top(&engine->key_expiry), struct key, expiry));
}

static void on_timer(struct engine *engine, struct timer *timer)
{
    uint64_t start = engine->work;
    while (heap_top_key(&engine->key_expiry) <= engine->now && engine_has_time(engine, start))
        forget_soonest(engine);
    timer_fire_by(engine, timer, heap_top_key(&engine->key_expiry));
}

bool key_table_open(struct engine *engine)
{
    return table_init(&engine->keys, engine->memory) &&
           timer_open(engine, &engine->key_timer, on_timer);
}

void key_table_close(struct engine *engine)
{
    while (engine->key_expiry.count > 0)
        forget_soonest(engine);
    heap_free(&engine->key_expiry, engine->memory);
    table_free(&engine->keys, engine->memory);
}
