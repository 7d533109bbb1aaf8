#include "policy_tube.h"

#include "dispatch.h"
#include "lane.h"
#include "policy_rule.h"
#include "tube_timer.h"

const struct policy_settings *policy_of(const struct tube *tube)
{
    static const struct policy_settings none = {.dead_letter = TEXT("")};
    return tube->policy ? &tube->policy->settings : &none;
}

bool policy_is_set(const struct tube *tube)
{
    return tube->policy && !policy_settings_are_empty(&tube->policy->settings);
}

static bool ensure_policy(struct engine *engine, struct tube *tube)
{
    if (tube->policy)
        return true;
    struct policy *policy = memory_alloc(engine->memory, sizeof *policy);
    if (!policy)
        return false;
    *policy = (struct policy){.settings = *policy_of(tube)};
    if (!table_init(&policy->by_body, engine->memory)) {
        memory_free(engine->memory, policy, sizeof *policy);
        return false;
    }
    tube->policy = policy;
    return true;
}

void policy_free(struct engine *engine, struct tube *tube)
{
    struct policy *policy = tube->policy;
    if (!policy)
        return;
    symbol_release(&engine->dead_letter_names, policy->dead_letter);
    heap_free(&policy->by_age, engine->memory);
    table_free(&policy->by_body, engine->memory);
    memory_free(engine->memory, policy, sizeof *policy);
    tube->policy = NULL;
}

void policy_drop_if_unused(struct engine *engine, struct tube *tube)
{
    const struct policy *policy = tube->policy;
    if (policy && !policy_is_set(tube) && policy->by_age.count == 0 && policy->by_body.count == 0)
        policy_free(engine, tube);
}

static bool set_parent(struct engine *engine, struct tube *tube, struct text name)
{
    if (name.length == 0)
        return lane_set_parent(engine, tube, NULL);
    struct tube *parent = tube_acquire(engine, name);
    if (!parent)
        return false;
    bool is_set = lane_set_parent(engine, tube, parent);
    tube_release(engine, parent);
    return is_set;
}

static bool is_switched(const struct policy_settings *a, const struct policy_settings *b,
                        enum policy_key key)
{
    return !a->values[key] != !b->values[key];
}

/* Cannot fail, so that all the keys change at once. */
static void install(struct engine *engine, struct tube *tube,
                    const struct policy_settings *settings)
{
    struct policy *policy = tube->policy;
    bool keeps_rate = policy_settings_agree(&policy->settings, settings, POLICY_RATE);
    /* The rule that gave this name holds it. */
    struct symbol *dead_letter =
        symbol_hold(symbol_find(&engine->dead_letter_names, settings->dead_letter));

    symbol_release(&engine->dead_letter_names, policy->dead_letter);
    policy->dead_letter = dead_letter;
    policy->settings = *settings;
    /* While records are applied, a tube's may come before its rule's. */
    if (!keeps_rate && !engine->is_passive)
        tube_set_rate_used(engine, tube, 0);
    timer_fire_by(engine, &tube->timer, engine->now); /* jobs may be too old now */
    dispatch_note_change(engine, tube);
}

static bool has_same_settings(const struct tube *tube, const struct policy_settings *settings)
{
    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        if (!policy_settings_agree(policy_of(tube), settings, key))
            return false;
    }
    return true;
}

bool policy_refresh(struct engine *engine, struct tube *tube, bool *must_reindex)
{
    struct resolved_policy resolved = policy_resolve(engine, NULL, tube_name(tube));
    const struct policy_settings *settings = &resolved.settings;

    engine->work++;
    if (has_same_settings(tube, settings))
        return set_parent(engine, tube, resolved.parent);
    if (!ensure_policy(engine, tube) ||
        (settings->values[POLICY_TTL] &&
         !heap_reserve(&tube->policy->by_age, engine->memory, tube_job_count(tube))) ||
        !set_parent(engine, tube, resolved.parent)) {
        policy_drop_if_unused(engine, tube);
        return false;
    }
    *must_reindex = is_switched(policy_of(tube), settings, POLICY_TTL) ||
                    is_switched(policy_of(tube), settings, POLICY_UNIQUE);
    install(engine, tube, settings);
    policy_drop_if_unused(engine, tube);
    return true;
}
