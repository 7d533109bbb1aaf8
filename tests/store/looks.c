#include "looks.h"

#define HASH(...)                                                                                  \
    table_hash(                                                                                    \
        (struct text){(const char *)(uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})}, \
        0)

const char JOB_KIND[] = "job", LIMIT_KIND[] = "concurrency limit";

static uint64_t hash_of(struct text text)
{
    return text.length > 0 ? table_hash(text, 0) : 0;
}

static uint64_t hash_counts(struct job_status status)
{
    /* A reservation starts these again, and may itself go unrecorded. */
    if (status.restarts_attempts)
        status.counts[JOB_ATTEMPTS] = status.counts[JOB_CRASHES] = 0;
    return hash_of((struct text){(const char *)status.counts, sizeof status.counts});
}

static uint64_t hash_failure(const struct job_status *status, nanos offset)
{
    return HASH(status->failure, status->failure ? status->failed_at + offset : 0,
                hash_of(status->failed_by), hash_of(status->origin));
}

static uint64_t hash_names(const struct job *job)
{
    const struct key *key = job_key(job);
    struct tag_names tags = job_tag_names(job);
    return HASH(hash_of(tube_name(job->tube)), key ? HASH(hash_of(key_name(key)), key->span) : 0,
                hash_of(tags.concurrency_key), hash_of(tags.group), tags.group_id,
                hash_of(tags.after), tags.after_id, hash_of(job_note(job)));
}

struct thing look_at_job(const struct machine *machine, const struct job *job)
{
    nanos offset = machine->wall_offset;
    struct job_status status = job_status(job);
    nanos ttl_start = status.ttl_start > 0 ? status.ttl_start : job->created + status.delay;
    struct look look = {
        .facts = HASH(hash_of(job_body(job)), hash_names(job), job->ttr, job->created + offset,
                      status.priority, status.delay, status.burial, status.waits_for_group,
                      ttl_start + offset, hash_counts(status), hash_failure(&status, offset)),
    };
    if (status.state == JOB_DELAYED || status.state == JOB_RESERVED) {
        look.passing = status.state;
        look.until = status.deadline + offset;
    }
    return (struct thing){JOB_KIND, job->id, look};
}

struct thing look_at_limit(const struct job *job)
{
    struct tag_names tags = job_tag_names(job);
    return (struct thing){
        LIMIT_KIND, hash_of(tags.concurrency_key), {.facts = tags.concurrency_limit}};
}

/* The last two seconds are not promised. */
struct thing look_at_rate(const struct machine *machine, const struct tube *tube)
{
    struct thing thing = {"rate", hash_of(tube_name(tube)), {0}};
    if (tube->rate_used_until > 0)
        thing.look.until = tube->rate_used_until + machine->wall_offset - 2 * SECOND;
    return thing;
}

static struct thing look_at_tube(const struct tube *tube, nanos offset)
{
    struct thing thing = {"tube", hash_of(tube_name(tube)), {0}};
    if (tube->paused_until > 0)
        thing.look = (struct look){.passing = tube->pause, .until = tube->paused_until + offset};
    return thing;
}

static struct thing look_at_rule(const struct policy_rule *rule)
{
    const struct policy_settings *settings = &rule->settings;
    struct thing thing = {"policy", hash_of(policy_rule_name(rule)), {.facts = rule->from_file}};
    for (int key = 0; key < POLICY_KEY_COUNT; key++)
        thing.look.facts += settings->values[key] ? HASH(key, settings->values[key]) : 0;
    thing.look.facts += settings->values[POLICY_RATE] ? settings->rate_period : 0;
    thing.look.facts += settings->values[POLICY_DEAD_LETTER] ? hash_of(settings->dead_letter) : 0;
    return thing;
}

static struct thing look_at_key(const struct machine *machine, const struct key *key)
{
    nanos until = key_deadline(machine->engine, key) + machine->wall_offset;
    return (struct thing){"key",
                          HASH(hash_of(key_name(key)), hash_of(key_tube_name(key))),
                          {.passing = key->job_id, .until = until}};
}

struct thing look_at_item(const struct machine *machine, const struct journal_item *item)
{
    if (item->kind == ITEM_TUBE)
        return look_at_tube(container_of(item, struct tube, item), machine->wall_offset);
    if (item->kind == ITEM_POLICY)
        return look_at_rule(container_of(item, struct policy_rule, item));
    return look_at_key(machine, container_of(item, struct key, item));
}

void look_at_all(const struct machine *machine, void (*visit)(void *context, struct thing thing),
                 void *context)
{
    const struct engine *engine = machine->engine;
    for (const struct job *job = engine_find_job_from(engine, 0); job;
         job = engine_find_job_from(engine, job->id + 1)) {
        visit(context, look_at_job(machine, job));
        if (job_tag_names(job).concurrency_limit > 0)
            visit(context, look_at_limit(job));
    }
    list_for_each (link, &engine->tubes) {
        const struct tube *tube = container_of(link, struct tube, link);
        visit(context, look_at_tube(tube, machine->wall_offset));
        visit(context, look_at_rate(machine, tube));
    }
    for (const struct policy_rule *rule = policy_rule_find_from(engine, 0); rule;
         rule = policy_rule_find_from(engine, rule->serial + 1))
        visit(context, look_at_rule(rule));
    for (uint32_t i = 0; i < engine->key_expiry.count; i++) {
        const struct heap_node *node = engine->key_expiry.entries[i].node;
        visit(context, look_at_key(machine, container_of(node, struct key, expiry)));
    }
}

bool looks_agree(struct look a, struct look b, nanos now)
{
    bool both_ended = a.until <= now && b.until <= now;
    return a.facts == b.facts && (both_ended || (a.until == b.until && a.passing == b.passing));
}
