/* For each key, a tube's own rule wins, and then the longest pattern's. A lane's parent comes in
 * between: after the patterns that cover only its lanes, and before those that cover it too. */
#include "policy_rule.h"

enum {
    ALL_KEYS = (1U << POLICY_KEY_COUNT) - 1,
    /* On a parent these bound all its lanes together, so each lane does not get them again. */
    TOTALS =
        1U << POLICY_MAX_JOBS | 1U << POLICY_MAX_RESERVED | 1U << POLICY_RATE | 1U << POLICY_BURST,
};

bool policy_settings_are_empty(const struct policy_settings *settings)
{
    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        if (settings->values[key])
            return false;
    }
    return true;
}

bool policy_settings_agree(const struct policy_settings *a, const struct policy_settings *b,
                           enum policy_key key)
{
    if (a->values[key] != b->values[key] || a->values[key] == 0)
        return a->values[key] == b->values[key];
    if (key == POLICY_DEAD_LETTER)
        return text_equals(a->dead_letter, b->dead_letter);
    return key != POLICY_RATE || a->rate_period == b->rate_period;
}

static void copy_key(struct policy_settings *to, const struct policy_settings *from, int key)
{
    to->values[key] = from->values[key];
    if (key == POLICY_RATE)
        to->rate_period = from->rate_period;
    else if (key == POLICY_DEAD_LETTER)
        to->dead_letter = from->dead_letter;
}

bool policy_rules_init(struct engine *engine, struct policy_rules *rules)
{
    *rules = (struct policy_rules){0};
    return table_init(&rules->by_name, engine->memory);
}

void policy_rules_free(struct engine *engine, struct policy_rules *rules)
{
    table_free(&rules->by_name, engine->memory);
}

struct policy_rule *policy_rules_find(const struct engine *engine, const struct policy_rules *rules,
                                      struct text name)
{
    table_for_each_match (node, &rules->by_name, table_hash(name, engine->seed)) {
        struct policy_rule *rule = container_of(node, struct policy_rule, by_name);
        if (text_equals(policy_rule_name(rule), name))
            return rule;
    }
    return NULL;
}

const struct policy_rule *policy_rule_find(const struct engine *engine, struct text name)
{
    return policy_rules_find(engine, &engine->rules, name);
}

struct policy_rule *policy_rules_next(const struct policy_rules *rules,
                                      const struct policy_rule *previous)
{
    return radix_find_from(&rules->by_serial, previous ? previous->serial + 1 : 0);
}

const struct policy_rule *policy_rule_find_from(const struct engine *engine, uint64_t serial)
{
    const struct policy_rule *rule = radix_find_from(&engine->rules.by_serial, serial);

    while (rule && policy_settings_are_empty(&rule->settings))
        rule = policy_rules_next(&engine->rules, rule);
    return rule;
}

static void count_pattern(struct policy_rules *rules, const struct policy_rule *rule, int change)
{
    if (policy_rule_is_pattern(rule)) {
        rules->pattern_counts[rule->name_length - 1] += change;
        rules->pattern_count += change;
    }
}

struct policy_rule *policy_rules_ensure(struct engine *engine, struct policy_rules *rules,
                                        struct text name)
{
    struct policy_rule *rule = policy_rules_find(engine, rules, name);
    if (rule || !(rule = memory_alloc(engine->memory, sizeof *rule + name.length)))
        return rule;

    *rule = (struct policy_rule){
        .settings.dead_letter = TEXT(""),
        .serial = ++rules->last_serial,
        .item.kind = ITEM_POLICY,
        .name_length = (uint8_t)name.length,
    };
    memcpy(rule->name, name.data, name.length);
    if (!radix_insert(&rules->by_serial, engine->memory, rule->serial, rule)) {
        memory_free(engine->memory, rule, sizeof *rule + name.length);
        return NULL;
    }
    table_insert(&rules->by_name, engine->memory, &rule->by_name, table_hash(name, engine->seed));
    count_pattern(rules, rule, 1);
    return rule;
}

void policy_rules_remove(struct engine *engine, struct policy_rules *rules,
                         struct policy_rule *rule)
{
    count_pattern(rules, rule, -1);
    table_remove(&rules->by_name, engine->memory, &rule->by_name);
    radix_remove(&rules->by_serial, engine->memory, rule->serial);
    symbol_release(&engine->dead_letter_names, rule->dead_letter);
    if (rule->tube)
        tube_release(engine, rule->tube);
    if (rule->dead_letter_tube)
        tube_release(engine, rule->dead_letter_tube);
    memory_free(engine->memory, rule, sizeof *rule + rule->name_length);
}

bool policy_rule_set(struct engine *engine, struct policy_rule *rule, uint32_t keys,
                     const struct policy_settings *settings)
{
    if (keys & 1U << POLICY_DEAD_LETTER) {
        struct symbol *name = NULL;
        if (settings->values[POLICY_DEAD_LETTER] &&
            !(name = symbol_acquire(&engine->dead_letter_names, settings->dead_letter)))
            return false;
        symbol_release(&engine->dead_letter_names, rule->dead_letter);
        rule->dead_letter = name;
    }
    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        if (keys & 1U << key)
            copy_key(&rule->settings, settings, key);
    }
    rule->settings.dead_letter = symbol_text(rule->dead_letter);
    return true;
}

bool policy_rule_hold_tubes(struct engine *engine, struct policy_rule *rule)
{
    if (policy_rule_is_pattern(rule) || policy_settings_are_empty(&rule->settings))
        return true;
    return (rule->tube = tube_acquire(engine, policy_rule_name(rule))) &&
           (!rule->dead_letter ||
            (rule->dead_letter_tube = tube_acquire(engine, rule->settings.dead_letter)));
}

static void copy_content(struct policy_rule *to, const struct policy_rule *from)
{
    to->settings = from->settings;
    to->dead_letter = from->dead_letter;
    to->tube = from->tube;
    to->dead_letter_tube = from->dead_letter_tube;
    to->from_file = from->from_file;
}

void policy_rule_swap(struct policy_rule *a, struct policy_rule *b)
{
    struct policy_rule kept = *a;
    copy_content(a, b);
    copy_content(b, &kept);
}

bool policy_is_dead_letter_tube(const struct engine *engine, const struct tube *tube)
{
    return symbol_find(&engine->dead_letter_names, tube_name(tube));
}

struct resolution {
    const struct engine *engine;
    const struct policy_rules *staged;
    struct text name;
    uint32_t open_keys; /* that no rule has set so far */
    struct resolved_policy result;
};

static void take_from(struct resolution *resolution, struct text rule_name, uint32_t keys)
{
    const struct engine *engine = resolution->engine;
    const struct policy_rule *rule =
        resolution->staged ? policy_rules_find(engine, resolution->staged, rule_name) : NULL;

    if (!rule && !(rule = policy_rule_find(engine, rule_name)))
        return;
    /* `* ttl=60 dead-letter=failed` must not delete what it has just saved in `failed`. */
    if (resolution->open_keys & 1U << POLICY_DEAD_LETTER &&
        text_equals(rule->settings.dead_letter, resolution->name) &&
        !text_equals(rule_name, resolution->name)) {
        resolution->result.is_own_dead_letter = true;
        resolution->open_keys &= ~(1U << POLICY_DEAD_LETTER | 1U << POLICY_TTL);
    }
    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        if (keys & resolution->open_keys & 1U << key && rule->settings.values[key]) {
            copy_key(&resolution->result.settings, &rule->settings, key);
            resolution->open_keys ^= 1U << key;
        }
    }
}

/* Takes from the matching patterns that have `start` to `end` - 1 characters before the `*`, the
 * longest first. */
static void take_from_patterns(struct resolution *resolution, size_t start, size_t end)
{
    const struct policy_rules *rules = &resolution->engine->rules, *staged = resolution->staged;
    char pattern[NAME_MAX_LENGTH + 1];

    if (rules->pattern_count == 0 && (!staged || staged->pattern_count == 0))
        return;
    memcpy(pattern, resolution->name.data, resolution->name.length);
    for (size_t length = end; length-- > start;) {
        pattern[length] = '*';
        if (rules->pattern_counts[length] > 0 || (staged && staged->pattern_counts[length] > 0))
            take_from(resolution, (struct text){pattern, length + 1}, ALL_KEYS);
    }
}

static struct resolved_policy resolve(const struct engine *engine,
                                      const struct policy_rules *staged, struct text name,
                                      struct text parent)
{
    struct resolution resolution = {engine, staged, name, ALL_KEYS, {.parent = parent}};

    resolution.result.settings.dead_letter = text_of("");
    if (parent.length > 0)
        resolution.open_keys ^= 1U << POLICY_LANES;
    take_from(&resolution, name, ALL_KEYS);
    take_from_patterns(&resolution, parent.length + 1, name.length + 1);
    if (parent.length > 0)
        take_from(&resolution, parent, ALL_KEYS & ~TOTALS);
    take_from_patterns(&resolution, 0, parent.length + 1);
    return resolution.result;
}

struct resolved_policy policy_resolve(const struct engine *engine,
                                      const struct policy_rules *staged, struct text name)
{
    /* The shortest that fits is the parent, since lanes do not nest. */
    for (struct text parent = {name.data, 1}; parent.length < name.length; parent.length++) {
        if (name.data[parent.length] == '/' &&
            resolve(engine, staged, parent, text_of("")).settings.values[POLICY_LANES])
            return resolve(engine, staged, name, parent);
    }
    return resolve(engine, staged, name, text_of(""));
}

struct policy_settings policy_in_force(const struct engine *engine, struct text name)
{
    if (!name_is_pattern(name))
        return policy_resolve(engine, NULL, name).settings;
    const struct policy_rule *rule = policy_rule_find(engine, name);
    return rule ? rule->settings : (struct policy_settings){0};
}
