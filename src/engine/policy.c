#include "offers.h"
#include "policy_index.h"
#include "policy_rules.h"
#include "policy_settings.h"
#include "task.h"

struct policy_setting policy_get(const struct tube *tube, enum policy_key key)
{
    struct policy_setting setting = {.key = key, .tube = TEXT("")};
    if (tube->policy)
        setting.value = tube->policy->values[key];
    if (key == POLICY_DEAD_LETTER && setting.value)
        setting.tube = tube_name(tube->policy->dead_letter);
    return setting;
}

bool policy_is_set(const struct tube *tube)
{
    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        if (policy_get(tube, key).value)
            return true;
    }
    return false;
}

static bool ensure_policy(struct engine *engine, struct tube *tube)
{
    if (tube->policy)
        return true;
    struct policy *policy = memory_alloc(engine->memory, sizeof *policy);
    if (!policy)
        return false;
    *policy = (struct policy){0};
    if (!table_init(&policy->by_body, engine->memory)) {
        memory_free(engine->memory, policy, sizeof *policy);
        return false;
    }
    tube_hold(tube)->policy = policy;
    return true;
}

void policy_free(struct engine *engine, struct tube *tube)
{
    struct policy *policy = tube->policy;

    if (policy->dead_letter)
        tube_release(engine, policy->dead_letter);
    heap_free(&policy->by_age, engine->memory);
    table_free(&policy->by_body, engine->memory);
    memory_free(engine->memory, policy, sizeof *policy);
    tube->policy = NULL;
    tube_release(engine, tube);
}

void policy_retire_if_empty(struct engine *engine, struct tube *tube)
{
    const struct policy *policy = tube->policy;
    if (policy && !policy_is_set(tube) && policy->by_age.count == 0 && policy->by_body.count == 0)
        policy_free(engine, tube);
}

static bool leads_to(const struct tube *from, const struct tube *to)
{
    while (from && from != to)
        from = from->policy ? from->policy->dead_letter : NULL;
    return from;
}

static enum result change_dead_letter(struct engine *engine, struct tube *tube,
                                      struct policy_setting setting)
{
    struct tube *target = NULL;
    if (setting.value) {
        if (leads_to(tube_find(engine, setting.tube), tube))
            return RESULT_REFUSED;
        target = tube_acquire(engine, setting.tube);
        if (!target)
            return RESULT_NO_ROOM;
    }
    if (tube->policy->dead_letter)
        tube_release(engine, tube->policy->dead_letter);
    tube->policy->dead_letter = target;
    return RESULT_OK;
}

enum result policy_change(struct engine *engine, struct tube *tube, struct policy_setting setting)
{
    if (!ensure_policy(engine, tube))
        return RESULT_NO_ROOM;
    struct policy *policy = tube->policy;

    if (setting.key == POLICY_DEAD_LETTER) {
        enum result result = change_dead_letter(engine, tube, setting);
        if (result != RESULT_OK)
            return result;
    }
    if (setting.key == POLICY_TTL && setting.value &&
        !heap_reserve(&policy->by_age, engine->memory, tube_job_count(tube)))
        return RESULT_NO_ROOM;
    if (setting.key == POLICY_RATE && setting.value != policy->values[POLICY_RATE])
        policy->next_reservation = 0;

    policy->values[setting.key] = setting.value;
    if (engine->journal)
        engine->journal->tube_changed(engine->journal, tube);
    timer_fire_by(engine, &tube->timer, engine->now); /* jobs may be too old now */
    offers_add(engine, tube);
    return RESULT_OK;
}

enum result policy_reindex(struct engine *engine, struct job *job, struct tube *unused)
{
    if (!job->tube->policy)
        return RESULT_OK;
    policy_index_remove(engine, job);
    return policy_index_add(engine, job) ? RESULT_OK : RESULT_NO_ROOM;
}

/* Indexing is new work, like a put: it may not take what workers need. */
static enum result index_if_room(struct engine *engine, struct job *job, struct tube *unused)
{
    return memory_has_room(engine->memory, 0) ? policy_reindex(engine, job, NULL) : RESULT_NO_ROOM;
}

static void finish_change(struct engine *engine, struct tube *tube, enum result result)
{
    policy_retire_if_empty(engine, tube);
}

/* A rule that could not take in every job goes off again. */
static void finish_indexing(struct engine *engine, struct tube *tube, enum result result,
                            enum policy_key key)
{
    if (result != RESULT_OK && policy_get(tube, key).value)
        policy_change(engine, tube, (struct policy_setting){.key = key});
    policy_retire_if_empty(engine, tube);
}

static void finish_ttl(struct engine *engine, struct tube *tube, enum result result)
{
    finish_indexing(engine, tube, result, POLICY_TTL);
}

static void finish_unique(struct engine *engine, struct tube *tube, enum result result)
{
    finish_indexing(engine, tube, result, POLICY_UNIQUE);
}

static enum result set_on(struct engine *engine, struct client *client, struct tube *tube,
                          struct policy_setting setting)
{
    struct task_plan plan = {
        .tube = tube,
        .bound = UINT64_MAX,
        .visit = policy_reindex,
        .finish = finish_change,
    };
    if ((setting.key == POLICY_TTL || setting.key == POLICY_UNIQUE) &&
        !setting.value != !policy_get(tube, setting.key).value)
        plan.states = 1U << JOB_READY | 1U << JOB_DELAYED;
    if (plan.states && setting.value) {
        if (!memory_has_room(engine->memory, tube_job_count(tube) * policy_index_cost()))
            return RESULT_NO_ROOM;
        plan.visit = index_if_room;
        plan.finish = setting.key == POLICY_TTL ? finish_ttl : finish_unique;
    }

    struct task *task = task_new(engine, client, &plan);
    if (!task)
        return RESULT_NO_ROOM;
    enum result result = policy_change(engine, tube, setting);
    return result == RESULT_OK ? task_start(engine, task) : task_fail(engine, task, result);
}

enum result policy_set(struct engine *engine, struct client *client, struct text name,
                       struct policy_setting setting)
{
    struct tube *tube = transition_may_store(engine, NULL) ? tube_acquire(engine, name) : NULL;
    if (!tube)
        return RESULT_NO_ROOM;
    enum result result = set_on(engine, client, tube, setting);
    tube_release(engine, tube);
    return result;
}
