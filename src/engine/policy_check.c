/* Completes a change's rules from the present ones, and refuses dead letters that would go in a
 * circle. */
#include "policy_change.h"

#include <stdio.h>

enum result policy_include(struct engine *engine, struct policy_change *change,
                           struct policy_rule *rule)
{
    bool is_cleared = change->mode == POLICY_REPLACE || rule->from_file;
    return !is_cleared || policy_rules_ensure(engine, &change->staged, policy_rule_name(rule))
               ? RESULT_OK
               : RESULT_NO_ROOM;
}

static uint32_t keys_that_differ(const struct policy_settings *a, const struct policy_settings *b)
{
    uint32_t keys = 0;
    for (int key = 0; key < POLICY_KEY_COUNT; key++)
        keys |= (uint32_t)!policy_settings_agree(a, b, key) << key;
    return keys;
}

/* A rule that turns out to change nothing is dropped. */
enum result policy_complete(struct engine *engine, struct policy_change *change,
                            struct policy_rule *rule)
{
    static const struct policy_rule empty;
    struct text name = policy_rule_name(rule);
    const struct policy_rule *present = policy_rule_find(engine, name);

    present = present ? present : &empty;
    uint32_t cleared = change->mode == POLICY_REPLACE ? UINT32_MAX
                       : change->mode == POLICY_FILE  ? present->from_file
                                                      : 0;
    if (!policy_rule_set(engine, rule, ~(rule->edited | cleared), &present->settings))
        return RESULT_NO_ROOM;

    uint32_t changed = keys_that_differ(&rule->settings, &present->settings);
    rule->from_file = change->mode == POLICY_FILE
                          ? rule->edited & keys_that_differ(&rule->settings, &empty.settings)
                          : present->from_file & ~changed;
    if (changed == 0 && rule->from_file == present->from_file)
        policy_rules_remove(engine, &change->staged, rule);
    else if (policy_rule_is_pattern(rule) || changed & 1U << POLICY_LANES ||
             policy_in_force(engine, name).values[POLICY_LANES])
        change->reaches_other_tubes = true;
    return RESULT_OK;
}

/* Follows dead letters on from that tube. Returns what is wrong with their path, or NULL. */
static const char *find_fault(struct engine *engine, const struct policy_change *change,
                              struct text tube)
{
    size_t rule_count = engine->rules.by_name.count + change->staged.by_name.count;

    for (size_t steps = 0; tube.length > 0; steps++, engine->work++) {
        struct resolved_policy resolved = policy_resolve(engine, &change->staged, tube);
        if (resolved.is_own_dead_letter && resolved.parent.length > 0)
            return "the dead-letter tube is a lane, so the same workers would get its jobs again";
        if (steps > rule_count)
            return "dead-letter tubes would form a cycle";
        tube = resolved.settings.dead_letter;
    }
    return NULL;
}

static enum result check_from(struct engine *engine, struct policy_change *change, struct text tube,
                              uint32_t line)
{
    struct policy_error *error = &change->outcome.error;
    const char *fault = find_fault(engine, change, tube);

    if (!fault)
        return RESULT_OK;
    error->line = line;
    snprintf(error->reason, sizeof error->reason, "%s", fault);
    return RESULT_REFUSED;
}

/* A new cycle goes through a tube that was named, or through the target of some rule. */

enum result policy_check(struct engine *engine, struct policy_change *change,
                         struct policy_rule *rule)
{
    return check_from(engine, change,
                      policy_rule_is_pattern(rule) ? rule->settings.dead_letter
                                                   : policy_rule_name(rule),
                      rule->line);
}

enum result policy_recheck(struct engine *engine, struct policy_change *change,
                           struct policy_rule *rule)
{
    return check_from(engine, change, rule->settings.dead_letter, 0);
}
