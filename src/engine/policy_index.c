#include "policy_index.h"

#include "base/multimap.h"
#include "concurrency.h"
#include "engine/cursor.h"
#include "history.h"
#include "tags.h"

/* Hashing a body of up to this size again takes less time than a cache miss. */
enum { CHEAP_TO_HASH = 2048 };

struct policy_entry {
    struct job *job;
    struct heap_node by_age;
    bool is_in_by_age, is_in_by_body;
    struct multimap_node by_body; /* moves and releases can bring equal bodies together */
};

size_t policy_index_cost(void)
{
    return sizeof(struct job_extras) + sizeof(struct policy_entry) + sizeof(struct heap_entry) +
           sizeof(struct table_node *);
}

static struct policy_entry *entry_of(const struct job *job)
{
    return job_extras(job) ? job_extras(job)->policy_entry : NULL;
}

static bool is_indexing(const struct policy *policy)
{
    return policy->settings.values[POLICY_TTL] || policy->settings.values[POLICY_UNIQUE];
}

static bool ensure_entry(struct engine *engine, struct job *job)
{
    if (entry_of(job))
        return true;
    if (!history_ensure_extras(engine, job))
        return false;
    struct policy_entry *entry = memory_alloc(engine->memory, sizeof *entry);
    if (!entry)
        return false;
    *entry = (struct policy_entry){.job = job};
    job_extras(job)->policy_entry = entry;
    return true;
}

void policy_index_discard(struct engine *engine, struct job *job)
{
    if (!entry_of(job))
        return;
    memory_free(engine->memory, entry_of(job), sizeof(struct policy_entry));
    job_extras(job)->policy_entry = NULL;
}

void policy_index_move(struct engine *engine, struct job *job)
{
    struct policy_entry *old = entry_of(job);
    struct policy_entry *entry = memory_move(engine->memory, old, sizeof *entry);

    if (!entry)
        return;
    entry->job = job;
    if (entry == old)
        return;
    job_extras(job)->policy_entry = entry;
    if (entry->is_in_by_age)
        heap_relink(&job->tube->policy->by_age, &old->by_age, &entry->by_age);
    if (entry->is_in_by_body)
        multimap_relink(&job->tube->policy->by_body, &old->by_body, &entry->by_body);
}

bool policy_index_prepare(struct engine *engine, struct tube *tube, struct job *job)
{
    struct policy *policy = tube->policy;
    if (policy->settings.values[POLICY_TTL] &&
        !heap_reserve(&policy->by_age, engine->memory, tube_job_count(tube) + 1))
        return false;
    return !is_indexing(policy) || ensure_entry(engine, job);
}

/* Empty if it has none. */
static struct text concurrency_key_of(const struct job *job)
{
    return tags_queue(job) ? concurrency_key_name(tags_queue(job)->key) : text_of("");
}

static uint64_t hash_of(const struct engine *engine, struct text body, struct text key)
{
    return table_hash(body, key.length > 0 ? table_hash(key, engine->seed) : engine->seed);
}

static uint64_t hash_of_job(const struct engine *engine, const struct job *job)
{
    return hash_of(engine, job_body(job), concurrency_key_of(job));
}

static struct policy_entry *find_body(const struct policy *policy, struct text body,
                                      struct text key, uint64_t hash)
{
    table_for_each_match (node, &policy->by_body, hash) {
        struct policy_entry *entry = container_of(node, struct policy_entry, by_body.node);
        struct text other_key = concurrency_key_of(entry->job);
        if (text_equals(job_body(entry->job), body) &&
            (key.length == 0 ? other_key.length == 0 : text_equals(other_key, key)))
            return entry;
    }
    return NULL;
}

struct job *policy_index_find(const struct engine *engine, const struct tube *tube,
                              struct text body, struct text key)
{
    struct policy_entry *entry = find_body(tube->policy, body, key, hash_of(engine, body, key));
    return entry ? entry->job : NULL;
}

struct job *policy_index_oldest(const struct tube *tube)
{
    struct heap_node *top = heap_top(&tube->policy->by_age);
    return top ? container_of(top, struct policy_entry, by_age)->job : NULL;
}

static void add_body(struct engine *engine, struct policy *policy, struct policy_entry *entry)
{
    struct text body = job_body(entry->job), key = concurrency_key_of(entry->job);
    uint64_t hash = hash_of(engine, body, key);
    struct policy_entry *equal = find_body(policy, body, key, hash);

    entry->is_in_by_body = true;
    multimap_insert(&policy->by_body, engine->memory, &entry->by_body, hash,
                    equal ? &equal->by_body : NULL);
    engine->work += body.length / ENGINE_BYTES_PER_WORK;
}

bool policy_index_add(struct engine *engine, struct job *job)
{
    struct policy *policy = job->tube->policy;
    nanos ttl = policy->settings.values[POLICY_TTL];

    if (!is_indexing(policy)) {
        policy_index_discard(engine, job);
        return true;
    }
    if ((job->state != JOB_READY && job->state != JOB_DELAYED) || tags_waits_for_group(job))
        return true;
    if (!ensure_entry(engine, job))
        return false;

    struct policy_entry *entry = entry_of(job);
    if (ttl > 0) {
        entry->is_in_by_age = true;
        heap_push(&policy->by_age, &entry->by_age, job_ttl_start(job), NULL);
        timer_fire_by(engine, &job->tube->timer, job_ttl_start(job) + ttl);
    }
    if (policy->settings.values[POLICY_UNIQUE])
        add_body(engine, policy, entry);
    return true;
}

void policy_index_remove(struct engine *engine, struct job *job)
{
    struct policy *policy = job->tube->policy;
    struct policy_entry *entry = entry_of(job);

    if (entry && entry->is_in_by_age) {
        entry->is_in_by_age = false;
        heap_remove(&policy->by_age, &entry->by_age, NULL);
        heap_shrink(&policy->by_age, engine->memory, tube_job_count(job->tube) + 1);
    }
    if (entry && entry->is_in_by_body) {
        entry->is_in_by_body = false;
        multimap_remove(&policy->by_body, engine->memory, &entry->by_body);
    }
}

void policy_index_look_ahead(struct engine *engine, const struct job *job)
{
    const struct tube *tube = job->tube;
    const struct list *end = &tube->jobs[job->state];
    uint64_t hashes[POLICY_INDEX_LOOK_AHEAD];
    size_t count = 0;

    if (!policy_of(tube)->values[POLICY_UNIQUE])
        return;
    table_grow_toward(&tube->policy->by_body, engine->memory, tube_job_count(tube));
    for (; job && count < POLICY_INDEX_LOOK_AHEAD && job->size <= CHEAP_TO_HASH;
         job = cursor_next_job(&job->link, end))
        hashes[count++] = hash_of_job(engine, job);
    table_prefetch(&tube->policy->by_body, hashes, count);
}

bool policy_index_review(struct engine *engine, struct job *job)
{
    if (!job->tube->policy) {
        policy_index_discard(engine, job);
        return true;
    }
    policy_index_remove(engine, job);
    return policy_index_add(engine, job);
}
