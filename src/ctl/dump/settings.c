/* Sets a batch of policies with one command, and halves a batch that fails to find its bad lines.
 */
#include "settings.h"

#include "../util/ids.h"

#include <inttypes.h>

/* Takes over the policy. */
static void rules_add(struct rules *rules, const char *tube, json_t *policy, uint64_t line)
{
    rules->items = array_grow(rules->items, rules->count, sizeof *rules->items);
    rules->lines = array_grow(rules->lines, rules->count, sizeof *rules->lines);
    rules->items[rules->count] = (struct policy_rule){allocated(strdup(tube)), policy};
    rules->lines[rules->count++] = line;
}

static void rules_clear(struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        free((char *)rules->items[i].tube);
        json_decref(rules->items[i].policy);
    }
    free(rules->items);
    free(rules->lines);
    *rules = (struct rules){0};
}

/* A new object with the keys that would refuse or drop the dump's own jobs, or with the others. */
static json_t *select_keys(const struct client *client, json_t *policy, bool late)
{
    json_t *selected = allocated(json_object()), *value;
    const char *key;

    json_object_foreach (policy, key, value) {
        /* `unique` does not apply to import-job, which a 2.0 server lacks. */
        bool is_late = strcmp(key, "max-jobs") == 0 ||
                       (strcmp(key, "unique") == 0 && !client_has(client, SERVER_2_1));
        if (is_late == late)
            json_object_set(selected, key, value);
    }
    return selected;
}

static bool check(struct client *client, struct policy_change *change)
{
    if (!policy_check(client, change))
        return false;
    uint64_t deletes = (uint64_t)json_count(change->effect, "deletes");
    json_decref(change->effect);
    snprintf(change->error, sizeof change->error,
             "its ttl deletes %" PRIu64 " waiting job%s, which needs --yes", deletes,
             plural(deletes));
    return deletes == 0 || change->may_delete;
}

/* Sets all of `rules`, which `change` describes, or none. */
typedef bool setter(struct settings *settings, struct rules rules, struct policy_change *change);

/* Checks every key, sets the early ones, and keeps the late ones. */
static bool set_early(struct settings *settings, struct rules rules, struct policy_change *change)
{
    struct client *client = settings->loader->client;
    struct rules early = {0};

    if (!check(client, change))
        return false;
    for (size_t i = 0; i < rules.count; i++)
        rules_add(&early, rules.items[i].tube, select_keys(client, rules.items[i].policy, false),
                  0);
    change->rules = early.items;
    bool done = policy_set(client, change);
    rules_clear(&early);

    for (size_t i = 0; done && i < rules.count; i++) {
        json_t *late = select_keys(client, rules.items[i].policy, true);
        if (json_object_size(late) > 0)
            rules_add(&settings->late, rules.items[i].tube, json_incref(late), rules.lines[i]);
        json_decref(late);
    }
    return done;
}

static bool set_late(struct settings *settings, struct rules rules, struct policy_change *change)
{
    return policy_set(settings->loader->client, change);
}

/* Sets the rules in order, `step` at a time. After a failure it goes on with half the step, down to
 * the single rule that is at fault. */
static void apply(struct settings *settings, struct rules rules, setter *set)
{
    struct loader *loader = settings->loader;
    size_t most = client_has(loader->client, SERVER_2_1) ? BATCH_SIZE : 1;

    loader_sync(loader);
    for (size_t first = 0, step = most; first < rules.count && !client_failed(loader->client);) {
        struct rules part = {rules.items + first, rules.lines + first,
                             min(step, rules.count - first)};
        struct policy_change change = {
            .rules = part.items, .rule_count = part.count, .may_delete = settings->may_delete};
        if (set(settings, part, &change)) {
            first += part.count;
            step = min(2 * step, most);
        } else if (part.count > 1 && !client_failed(loader->client)) {
            step = part.count / 2;
        } else {
            loader_report(loader, rules.lines[first++], "cannot set the policy", change.error);
        }
    }
    loader->stopped |= client_failed(loader->client);
}

struct settings settings_new(struct loader *loader, bool may_delete)
{
    return (struct settings){
        .loader = loader, .may_delete = may_delete, .pauses = allocated(json_object())};
}

/* A pause starts at once, to keep workers off the jobs, and again at the end, since an older server
 * forgets the pause of an empty tube. */
void settings_add_pause(struct settings *settings, const char *tube, nanos duration)
{
    loader_pause(settings->loader, tube, duration);
    if (json_object_set_new(settings->pauses, tube, json_seconds(duration)) != 0)
        out_of_memory();
}

void settings_add_policy(struct settings *settings, const char *tube, json_t *policy)
{
    if (!client_has(settings->loader->client, SERVER_2_0)) {
        loader_reject(settings->loader, "the server is an old beanstalkd, which lacks policies");
        return;
    }
    rules_add(&settings->batch, tube, json_incref(policy), settings->loader->lines.number);
    if (settings->batch.count == BATCH_SIZE)
        settings_flush(settings);
}

void settings_flush(struct settings *settings)
{
    if (settings->batch.count == 0)
        return;
    apply(settings, settings->batch, set_early);
    rules_clear(&settings->batch);
}

void settings_finish(struct settings *settings)
{
    const char *tube;
    json_t *pause;

    settings_flush(settings);
    apply(settings, settings->late, set_late);
    rules_clear(&settings->late);
    json_object_foreach (settings->pauses, tube, pause)
        loader_pause(settings->loader, tube, json_duration(pause));
    json_decref(settings->pauses);
}
