#include "policy_index.h"

#include "base/twins.h"
#include "history.h"

struct policy_entry {
    struct job *job;
    struct heap_node by_age;
    bool is_in_by_age, is_in_by_body;
    struct twin by_body; /* moves and releases can bring equal bodies together */
};

size_t policy_index_cost(void)
{
    return sizeof(struct job_history) + sizeof(struct policy_entry) + sizeof(struct heap_entry) +
           sizeof(struct table_node *);
}

static struct policy_entry *entry_of(const struct job *job)
{
    return job->has_history ? job->history->policy_entry : NULL;
}

static bool is_indexing(const struct policy *policy)
{
    return policy->values[POLICY_TTL] || policy->values[POLICY_UNIQUE];
}

static bool ensure_entry(struct engine *engine, struct job *job)
{
    if (entry_of(job))
        return true;
    if (!history_ensure(engine, job))
        return false;
    struct policy_entry *entry = memory_alloc(engine->memory, sizeof *entry);
    if (!entry)
        return false;
    *entry = (struct policy_entry){.job = job};
    job->history->policy_entry = entry;
    return true;
}

void policy_index_discard(struct engine *engine, struct job *job)
{
    if (!entry_of(job))
        return;
    memory_free(engine->memory, entry_of(job), sizeof(struct policy_entry));
    job->history->policy_entry = NULL;
}

bool policy_index_prepare(struct engine *engine, struct tube *tube, struct job *job)
{
    struct policy *policy = tube->policy;
    if (policy->values[POLICY_TTL] &&
        !heap_reserve(&policy->by_age, engine->memory, tube_job_count(tube) + 1))
        return false;
    return !is_indexing(policy) || ensure_entry(engine, job);
}

static struct policy_entry *find_body(const struct policy *policy, struct text body, uint64_t hash)
{
    struct table_node *node = table_first(&policy->by_body, hash);
    for (; node; node = table_next(node)) {
        struct policy_entry *entry = container_of(node, struct policy_entry, by_body.node);
        if (text_equals(job_body(entry->job), body))
            return entry;
    }
    return NULL;
}

struct job *policy_index_find(const struct engine *engine, const struct tube *tube,
                              struct text body)
{
    struct policy_entry *entry = find_body(tube->policy, body, table_hash(body, engine->seed));
    return entry ? entry->job : NULL;
}

struct job *policy_index_oldest(const struct tube *tube)
{
    struct heap_node *top = heap_top(&tube->policy->by_age);
    return top ? container_of(top, struct policy_entry, by_age)->job : NULL;
}

static void add_body(struct engine *engine, struct policy *policy, struct policy_entry *entry)
{
    struct text body = job_body(entry->job);
    uint64_t hash = table_hash(body, engine->seed);
    struct policy_entry *twin = find_body(policy, body, hash);

    entry->is_in_by_body = true;
    twin_insert(&policy->by_body, engine->memory, &entry->by_body, hash,
                twin ? &twin->by_body : NULL);
    engine->work += body.length / ENGINE_BYTES_PER_WORK;
}

bool policy_index_add(struct engine *engine, struct job *job)
{
    struct policy *policy = job->tube->policy;

    if (!is_indexing(policy)) {
        policy_index_discard(engine, job);
        return true;
    }
    if (job->state != JOB_READY && job->state != JOB_DELAYED)
        return true;
    if (!ensure_entry(engine, job))
        return false;

    struct policy_entry *entry = entry_of(job);
    if (policy->values[POLICY_TTL]) {
        entry->is_in_by_age = true;
        heap_push(&policy->by_age, &entry->by_age, job_arrived(job), NULL);
        timer_fire_by(engine, &job->tube->timer, job_arrived(job) + policy->values[POLICY_TTL]);
    }
    if (policy->values[POLICY_UNIQUE])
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
        twin_remove(&policy->by_body, engine->memory, &entry->by_body);
    }
    if (entry && !is_indexing(policy))
        timer_fire_by(engine, &job->tube->timer, engine->now); /* the policy may be empty now */
}
