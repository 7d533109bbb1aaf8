/* Rules, what they come to for each tube, and the commands that change them. */
#include "model.h"

#include <stdio.h>

const char *const model_names[MODEL_RULES] = {
    "default", "m",  "m/a", "m/b", "a",   "m/a/x", "b",   "t1", "m/1", "t2",
    "m/2",     "t3", "m/3", "t4",  "m/4", "t5",    "m/5", "t6", "m/6", "t7",
    "m/7",     "t8", "m/8", "t9",  "m/9", "t10",   "*",   "m*", "m/*",
};

const char *const model_policy_keys[POLICY_KEY_COUNT] = {
    "max-attempts", "dead-letter", "backoff",     "backoff-max", "max-jobs", "max-reserved", "rate",
    "ttl",          "unique",      "max-crashes", "burst",       "lanes",    "weight",
};

bool model_policy_is_set(const struct model_policy *policy)
{
    static const uint64_t none[POLICY_KEY_COUNT];
    return memcmp(policy->values, none, sizeof none) != 0;
}

struct model_tube *model_dead_letter(struct model *model, const struct model_policy *policy)
{
    uint64_t value = policy->values[POLICY_DEAD_LETTER];
    return value ? &model->tubes[value - 1] : NULL;
}

struct model_value model_policy_value(const struct model_policy *policy, enum policy_key key)
{
    struct model_value result;
    uint64_t value = policy->values[key];

    if (value == 0 || key == POLICY_UNIQUE || key == POLICY_LANES)
        sprintf(result.text, value ? "on" : "off");
    else if (key == POLICY_DEAD_LETTER)
        sprintf(result.text, "%s", model_names[value - 1]);
    else if (key == POLICY_BACKOFF || key == POLICY_BACKOFF_MAX || key == POLICY_TTL)
        sprintf(result.text, "%g", SECONDS(value));
    else if (key == POLICY_RATE && policy->period != SECOND)
        sprintf(result.text, "%u/%g", (unsigned)value, SECONDS(policy->period));
    else
        sprintf(result.text, "%u", (unsigned)value);
    return result;
}

static void copy_key(struct model_policy *to, const struct model_policy *from, enum policy_key key)
{
    to->values[key] = from->values[key];
    if (key == POLICY_RATE)
        to->period = from->values[key] ? from->period : 0;
}

static bool bounds_total(enum policy_key key)
{
    return key == POLICY_RATE || key == POLICY_BURST || key == POLICY_MAX_RESERVED ||
           key == POLICY_MAX_JOBS;
}

static bool covers(int pattern, int tube)
{
    return strncmp(model_names[tube], model_names[pattern], strlen(model_names[pattern]) - 1) == 0;
}

struct resolved {
    struct model_policy policy;
    bool is_spared; /* the rule that would give it a dead-letter tube names this very tube */
};

static void take_from(struct resolved *to, const struct model_policy *rules, int rule, int tube,
                      bool is_parent)
{
    to->is_spared |= rule != tube && !to->policy.values[POLICY_DEAD_LETTER] &&
                     rules[rule].values[POLICY_DEAD_LETTER] == (uint64_t)tube + 1;
    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        if (!to->policy.values[key] && !(is_parent && bounds_total(key)) &&
            !(to->is_spared && (key == POLICY_DEAD_LETTER || key == POLICY_TTL)))
            copy_key(&to->policy, &rules[rule], key);
    }
}

/* A lane's parent ranks below the patterns that cover only its lanes. -1 is no parent. */
static struct resolved resolve(const struct model_policy *rules, int tube, int parent)
{
    struct resolved resolved = {0};

    take_from(&resolved, rules, tube, tube, false);
    for (int pattern = MODEL_RULES - 1; pattern >= MODEL_TUBES; pattern--) {
        if (parent >= 0 && covers(pattern, parent))
            take_from(&resolved, rules, parent, tube, true);
        if (covers(pattern, tube))
            take_from(&resolved, rules, pattern, tube, false);
    }
    if (parent >= 0)
        resolved.policy.values[POLICY_LANES] = 0;
    return resolved;
}

/* A name comes after those that it could be a lane of. */
static int parent_of(const struct model_policy *rules, int tube)
{
    for (int parent = 0; parent < tube; parent++) {
        size_t length = strlen(model_names[parent]);
        if (strncmp(model_names[tube], model_names[parent], length) == 0 &&
            model_names[tube][length] == '/' &&
            resolve(rules, parent, -1).policy.values[POLICY_LANES])
            return parent;
    }
    return -1;
}

static struct model_policy in_force(const struct model_policy *rules, int tube)
{
    return resolve(rules, tube, parent_of(rules, tube)).policy;
}

/* Also true if a lane would get the dead letters of its parent's other lanes. */
static bool has_cycle(const struct model_policy *rules)
{
    int next[MODEL_TUBES];

    for (int tube = 0; tube < MODEL_TUBES; tube++) {
        int parent = parent_of(rules, tube);
        struct resolved resolved = resolve(rules, tube, parent);
        if (parent >= 0 && resolved.is_spared)
            return true;
        next[tube] = (int)resolved.policy.values[POLICY_DEAD_LETTER] - 1;
    }
    for (int tube = 0; tube < MODEL_TUBES; tube++) {
        for (int at = tube, steps = 0; at >= 0; at = next[at]) {
            if (steps++ > MODEL_TUBES)
                return true;
        }
    }
    return false;
}

static void apply(struct model *model, const struct model_policy *rules)
{
    memcpy(model->rules, rules, sizeof model->rules);
    for_each_tube (tube, model) {
        struct model_policy policy = in_force(rules, tube->index);
        int parent = parent_of(rules, tube->index);

        if (policy.values[POLICY_RATE] != tube->policy.values[POLICY_RATE] ||
            policy.period != tube->policy.period)
            tube->life.rate_used_until = 0;
        tube->policy = policy;
        tube->parent = parent >= 0 ? &model->tubes[parent] : NULL;
        if (!model_policy_is_set(&policy))
            memset(tube->life.policy_counts, 0, sizeof tube->life.policy_counts);
    }
}

static const char *quote_of(int rule)
{
    return rule >= MODEL_TUBES ? "\"" : "";
}

static void expect_check(struct model *model, const struct action *action,
                         const struct model_policy *rules)
{
    struct model_items items = {.count = 0};
    unsigned deletes = 0;
    char heading[64];

    for_each_job (job, model) {
        struct model_policy policy = in_force(rules, job->tube->index);
        deletes += model_expiry(job, policy.values[POLICY_TTL]) <= model->now &&
                   !policy.values[POLICY_DEAD_LETTER];
    }
    for (int rule = 0; rule < MODEL_RULES; rule++) {
        for (int key = 0; key < POLICY_KEY_COUNT; key++) {
            struct model_value from = model_policy_value(&model->rules[rule], key),
                               to = model_policy_value(&rules[rule], key);
            if (strcmp(from.text, to.text) != 0)
                model_add_item(&items, "- tube: %s%s%s\n  key: %s\n  from: %s\n  to: %s\n",
                               quote_of(rule), model_names[rule], quote_of(rule),
                               model_policy_keys[key], from.text, to.text);
        }
    }
    sprintf(heading, "deletes: %u\nchanges:", deletes);
    model_expect_items(action->client, heading, &items);
}

static void change(struct model *model, const struct action *action, int edit_count, bool replaces,
                   bool is_check)
{
    struct model_policy rules[MODEL_RULES] = {0};

    if (!replaces)
        memcpy(rules, model->rules, sizeof rules);
    for (const struct model_edit *edit = action->edits; edit < action->edits + edit_count; edit++) {
        for (int key = 0; key < POLICY_KEY_COUNT; key++) {
            if (edit->keys >> key & 1)
                copy_key(&rules[edit->rule], &edit->policy, key);
        }
    }
    if (has_cycle(rules)) {
        REPLY("BAD_FORMAT?\r\n");
    } else if (is_check) {
        expect_check(model, action, rules);
    } else {
        apply(model, rules);
        REPLY("POLICY_SET\r\n");
    }
}

static char *write_edit(char *to, const struct model_edit *edit, char separator)
{
    to = stpcpy(to, model_names[edit->rule]);
    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        if (edit->keys >> key & 1)
            to += sprintf(to, " %s%c%s", model_policy_keys[key], separator,
                          model_policy_value(&edit->policy, key).text);
    }
    return to;
}

static void change_one(struct model *model, const struct action *action, const char *verb)
{
    char line[400];

    write_edit(line, &action->edits[0], ' ');
    SEND("%s-policy %s", verb, line);
    change(model, action, 1, false, *verb == 'c');
}

static void change_by_text(struct model *model, const struct action *action, const char *verb)
{
    int count = action->edits[0].rule == action->edits[1].rule ? 1 : 2;
    char text[800], *end = text;

    for (int i = 0; i < count; i++)
        end = stpcpy(write_edit(end, &action->edits[i], '='), "\n");
    SEND("%s-policies %s %zu\r\n%s", verb, action->flag ? "replace" : "merge", strlen(text), text);
    change(model, action, count, action->flag, *verb == 'c');
}

COMMAND(set_policy)
{
    change_one(model, action, "set");
}

COMMAND(check_policy)
{
    change_one(model, action, "check");
}

COMMAND(set_policies)
{
    change_by_text(model, action, "set");
}

COMMAND(check_policies)
{
    change_by_text(model, action, "check");
}

COMMAND(list_policies)
{
    struct model_items items = {.count = 0};

    SEND("list-policies");
    for (int rule = 0; rule < MODEL_RULES; rule++) {
        char keys[350] = "", *end = keys;
        for (int key = 0; key < POLICY_KEY_COUNT; key++) {
            if (model->rules[rule].values[key])
                end += sprintf(end, "  %s: %s\n", model_policy_keys[key],
                               model_policy_value(&model->rules[rule], key).text);
        }
        if (*keys)
            model_add_item(&items, "- tube: %s%s%s\n%s", quote_of(rule), model_names[rule],
                           quote_of(rule), keys);
    }
    model_expect_items(action->client, "", &items);
}

const struct model_command model_policy_commands[] = {
    {16, set_policy},    {2, check_policy},  {2, set_policies},
    {2, check_policies}, {1, list_policies}, {0},
};
