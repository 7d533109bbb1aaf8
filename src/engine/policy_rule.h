/* The set of rules, and how they resolve to one tube's policy. */
#pragma once

#include "engine/policy.h"

/* False if memory ran out. */
bool policy_rules_init(struct engine *engine, struct policy_rules *rules);
/* It must be empty. Also takes a set that is all zero. */
void policy_rules_free(struct engine *engine, struct policy_rules *rules);

struct policy_rule *policy_rules_find(const struct engine *engine, const struct policy_rules *rules,
                                      struct text name);
/* The one made after `previous`, or with NULL the first. NULL after the last. */
struct policy_rule *policy_rules_next(const struct policy_rules *rules,
                                      const struct policy_rule *previous);
/* Finds the rule, or adds an empty one. NULL if memory ran out. */
struct policy_rule *policy_rules_ensure(struct engine *engine, struct policy_rules *rules,
                                        struct text name);
void policy_rules_remove(struct engine *engine, struct policy_rules *rules,
                         struct policy_rule *rule);

/* Copies the `keys`, a bit for each. False, changing nothing, if memory ran out. */
bool policy_rule_set(struct engine *engine, struct policy_rule *rule, uint32_t keys,
                     const struct policy_settings *settings);
/* Takes hold of the tubes that the rule names. False if there is no room for them. */
bool policy_rule_hold_tubes(struct engine *engine, struct policy_rule *rule);
/* Exchanges what two rules of one name say, and the holds that go with it. */
void policy_rule_swap(struct policy_rule *a, struct policy_rule *b);

struct resolved_policy {
    struct policy_settings settings;
    struct text parent; /* empty unless the tube is a lane */
    /* A pattern or its parent would send its dead letters to the tube itself. */
    bool is_own_dead_letter;
};

/* `staged` may be NULL; its rules take the place of the engine's. The texts are borrowed. */
struct resolved_policy policy_resolve(const struct engine *engine,
                                      const struct policy_rules *staged, struct text name);
