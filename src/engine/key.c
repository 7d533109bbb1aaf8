#include "engine/restore.h"
#include "history.h"
#include "key_table.h"
#include "transition.h"

#include <assert.h>

static uint64_t hash_of(const struct engine *engine, struct text tube, struct text name)
{
    return table_hash(name, table_hash(tube, engine->seed));
}

static struct key *key_new(struct engine *engine, struct text tube, struct text name, nanos span)
{
    assert(name.length <= NAME_MAX_LENGTH && tube.length <= NAME_MAX_LENGTH);
    struct key *key = memory_alloc(engine->memory, key_allocation_size(name.length, tube.length));
    if (!key)
        return NULL;
    *key = (struct key){
        .by_name.node.hash = hash_of(engine, tube, name),
        .span = span,
        .item.kind = ITEM_KEY,
        .name_length = (uint8_t)name.length,
        .tube_length = (uint8_t)tube.length,
    };
    memcpy(mempcpy(key->names, name.data, name.length), tube.data, tube.length);
    return key;
}

static void key_free(struct engine *engine, struct key *key)
{
    memory_free(engine->memory, key, key_allocation_size(key->name_length, key->tube_length));
}

bool key_attach(struct engine *engine, struct job *job, struct text tube, struct text name,
                nanos span)
{
    assert(job->state == JOB_DETACHED && !job_key(job));
    return history_ensure_extras(engine, job) &&
           (job_extras(job)->key = key_new(engine, tube, name, span));
}

void key_discard(struct engine *engine, struct job *job)
{
    if (job_key(job))
        key_free(engine, job_key(job));
    job_extras(job)->key = NULL;
}

static bool reserve_expiry(struct engine *engine)
{
    return heap_reserve(&engine->key_expiry, engine->memory, engine->lasting_keys + 1);
}

/* A published key: one that has a job, or else one that has none. */
static struct key *find(const struct engine *engine, uint64_t hash, struct text tube,
                        struct text name, bool with_job)
{
    table_for_each_match (node, &engine->keys, hash) {
        struct key *key = container_of(node, struct key, by_name.node);
        if ((key->job != NULL) == with_job && text_equals(key_name(key), name) &&
            text_equals(key_tube_name(key), tube))
            return key;
    }
    return NULL;
}

static struct key *find_equal(const struct engine *engine, const struct key *key, bool with_job)
{
    return find(engine, key->by_name.node.hash, key_tube_name(key), key_name(key), with_job);
}

const struct key *key_find(const struct engine *engine, struct text tube, struct text name)
{
    uint64_t hash = hash_of(engine, tube, name);
    const struct key *key = find(engine, hash, tube, name, true);
    if (key)
        return key;
    key = find(engine, hash, tube, name, false);
    return key && key_deadline(engine, key) > engine->now ? key : NULL;
}

size_t key_scan(const struct engine *engine, uint64_t *cursor, const struct key **page,
                size_t capacity)
{
    struct table_node *nodes[KEY_MAX_PAGE];
    size_t found = table_scan(&engine->keys, cursor, nodes, min(capacity, KEY_MAX_PAGE));
    size_t count = 0;

    /* A key with a job and a remembered one can share a hash, and a scan shows only one. */
    for (size_t i = 0; i < found; i++) {
        page[count] = find_equal(engine, container_of(nodes[i], struct key, by_name.node), false);
        count += page[count] && key_deadline(engine, page[count]) > engine->now;
    }
    return count;
}

static void publish(struct engine *engine, struct key *key)
{
    struct key *equal = find_equal(engine, key, key->job);
    multimap_insert(&engine->keys, engine->memory, &key->by_name, key->by_name.node.hash,
                    equal ? &equal->by_name : NULL);
    engine->lasting_keys += key->span > 0;
}

static void unpublish(struct engine *engine, struct key *key)
{
    multimap_remove(&engine->keys, engine->memory, &key->by_name);
    engine->lasting_keys -= key->span > 0;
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
        engine->journal->item_removed(engine->journal, &key->item);
    heap_remove(&engine->key_expiry, &key->expiry, NULL);
    withdraw(engine, key);
    engine->work++;
}

/* Publishes the key without a job. It takes the place of any remembered equal. */
static void remember(struct engine *engine, struct key *key, nanos deadline, enum journal_need need)
{
    struct key *earlier = find_equal(engine, key, false);
    if (earlier)
        forget(engine, earlier);
    key->job = NULL;
    publish(engine, key);
    heap_push(&engine->key_expiry, &key->expiry, deadline, NULL);
    timer_fire_by(engine, &engine->key_timer, deadline);
    if (engine->journal)
        engine->journal->item_changed(engine->journal, &key->item, need);
}

bool key_prepare(struct engine *engine, const struct job *job)
{
    return job_key(job)->span == 0 || reserve_expiry(engine);
}

void key_publish(struct engine *engine, struct job *job)
{
    struct key *key = job_key(job);
    key->job = job;
    key->job_id = job->id;
    publish(engine, key);
}

struct key *key_copy(struct engine *engine, const struct key *key, struct text tube)
{
    struct key *copy = key_new(engine, tube, key_name(key), key->span);
    if (copy)
        copy->importer = key->importer;
    return copy;
}

void key_replace(struct engine *engine, struct job *job, struct key *key)
{
    withdraw(engine, job_key(job));
    job_extras(job)->key = key;
    key_publish(engine, job);
}

void key_outlive(struct engine *engine, struct job *job)
{
    struct key *key = job_key(job);
    /* A move can bring a job to a tube that remembers its key, and for longer. */
    const struct key *earlier = key->span > 0 ? find_equal(engine, key, false) : NULL;

    job_extras(job)->key = NULL;
    if (key->span > 0 && !engine->is_passive &&
        !(earlier && key_deadline(engine, earlier) >= engine->now + key->span)) {
        unpublish(engine, key);
        remember(engine, key, engine->now + key->span, NEED_DELETION);
    } else {
        withdraw(engine, key);
    }
}

static bool add_remembered(struct engine *engine, struct text tube, struct text name,
                           uint64_t job_id, nanos deadline)
{
    struct key *key = reserve_expiry(engine) ? key_new(engine, tube, name, NEVER) : NULL;
    if (!key)
        return false;
    key->job_id = job_id;
    engine->next_id = max(engine->next_id, job_id + 1);
    remember(engine, key, deadline, NEED_AGREED);
    return true;
}

enum result key_import(struct engine *engine, struct text tube, struct text name, nanos duration)
{
    const struct key *earlier = find(engine, hash_of(engine, tube, name), tube, name, false);
    nanos deadline = engine->now + duration;

    if (earlier && key_deadline(engine, earlier) >= deadline)
        return RESULT_OK;
    return memory_has_room(engine->memory, ENGINE_HEADROOM) && transition_may_store(engine) &&
                   add_remembered(engine, tube, name, engine->next_id, deadline)
               ? RESULT_OK
               : RESULT_NO_ROOM;
}

static void forget_soonest(struct engine *engine)
{
    forget(engine, container_of(heap_top(&engine->key_expiry), struct key, expiry));
}

bool restore_key(struct engine *engine, struct text tube, struct text name, uint64_t job_id,
                 nanos deadline)
{
    /* No timer does this in a passive engine. Two for each new key keeps up with any load. */
    for (int i = 0; i < 2 && heap_top_key(&engine->key_expiry) <= engine->now; i++)
        forget_soonest(engine);
    return add_remembered(engine, tube, name, job_id, deadline);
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
