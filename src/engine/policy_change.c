/* Changing rules, whole or not at all.
 *
 * A change has rules of its own, which are staged beside the engine's. When its turn comes it goes
 * through these steps, of which a dry run takes the first two:
 *
 *   1. Fill in the keys that were not given, and check the result for cycles.
 *   2. Survey the tubes that it touches, for the memory that it needs and the jobs that it deletes.
 *   3. Commit: swap the staged rules in, and tell the journal. This is the last step that can fail.
 *   4. Give each of those tubes its new policy, and index its jobs for `ttl` and `unique`.
 *
 * Steps 2 and 4 go a slice at a time. Each tube changes all its keys at one moment. */
#include "engine/lanes.h"
#include "engine/restore.h"
#include "engine/walk.h"
#include "policy_index.h"
#include "policy_rule.h"
#include "policy_tube.h"
#include "task.h"

/* If the system refuses memory in step 4, the change waits this long and goes on. */
#define MEMORY_RETRY (100 * MILLISECOND)

struct policy_change {
    struct task task;
    struct list link; /* in the engine's `policy_changes` */
    enum policy_mode mode;
    bool is_dry_run;
    void (*ended)(void *owner, enum result result, const struct policy_change *change);
    void *owner;

    struct policy_rules staged;
    struct policy_outcome outcome;
    enum { STEP_PREPARE, STEP_SURVEY, STEP_APPLY } step;
    bool reaches_other_tubes; /* than those that its rules name */
    size_t cost, promised;    /* in memory */

    /* Where a step has got to. */
    const struct policy_rule *rule;
    struct tube *tube; /* held */
    bool is_walking;
    struct walk walk;
    nanos ttl; /* that the survey's tube is to have */
};

const struct policy_outcome *policy_change_outcome(const struct policy_change *change)
{
    return &change->outcome;
}

const struct policy_rule *policy_change_next_rule(const struct policy_change *change,
                                                  const struct policy_rule *previous)
{
    return policy_rules_next(&change->staged, previous);
}

bool policy_change_add(struct engine *engine, struct policy_change *change, struct text name,
                       uint32_t keys, const struct policy_settings *settings, uint32_t line)
{
    struct policy_rule *rule = policy_rules_ensure(engine, &change->staged, name);
    if (!rule || !policy_rule_set(engine, rule, keys, settings))
        return false;
    rule->edited |= keys;
    if (rule->line == 0 || keys & 1U << POLICY_DEAD_LETTER)
        rule->line = line;
    engine->work++;
    return true;
}

static uint32_t keys_that_differ(const struct policy_settings *a, const struct policy_settings *b)
{
    uint32_t keys = 0;
    for (int key = 0; key < POLICY_KEY_COUNT; key++)
        keys |= (uint32_t)!policy_settings_agree(a, b, key) << key;
    return keys;
}

/* Takes the keys that were not given from the present rule. Drops a rule that changes nothing. */
static bool complete(struct engine *engine, struct policy_change *change, struct policy_rule *rule)
{
    static const struct policy_rule empty;
    const struct policy_rule *present = policy_rule_find(engine, policy_rule_name(rule));

    present = present ? present : &empty;
    uint32_t cleared = change->mode == POLICY_REPLACE ? UINT32_MAX
                       : change->mode == POLICY_FILE  ? present->from_file
                                                      : 0;
    if (!policy_rule_set(engine, rule, ~(rule->edited | cleared), &present->settings))
        return false;

    uint32_t changed = keys_that_differ(&rule->settings, &present->settings);
    rule->from_file = change->mode == POLICY_FILE
                          ? rule->edited & keys_that_differ(&rule->settings, &empty.settings)
                          : present->from_file & ~changed;
    if (changed == 0 && rule->from_file == present->from_file)
        policy_rules_remove(engine, &change->staged, rule);
    else if (policy_rule_is_pattern(rule) || changed & 1U << POLICY_LANES)
        change->reaches_other_tubes = true;
    return true;
}

static bool complete_all(struct engine *engine, struct policy_change *change)
{
    struct policy_rule *rule = NULL;

    while (change->mode != POLICY_MERGE && (rule = policy_rules_next(&engine->rules, rule))) {
        if ((change->mode == POLICY_REPLACE || rule->from_file) &&
            !policy_rules_ensure(engine, &change->staged, policy_rule_name(rule)))
            return false;
    }
    for (struct policy_rule *next = policy_rules_next(&change->staged, NULL); (rule = next);) {
        next = policy_rules_next(&change->staged, rule);
        if (!complete(engine, change, rule))
            return false;
    }
    change->outcome.rule_count = change->staged.by_name.count;
    return true;
}

/* Follows dead letters on from that tube, and says what is wrong with their way, or NULL. */
static const char *check_way(struct engine *engine, const struct policy_change *change,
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

/* A new cycle goes through a tube that was named, or the target of some rule. */
static bool check_dead_letters(struct engine *engine, struct policy_change *change)
{
    struct policy_outcome *outcome = &change->outcome;
    const struct policy_rule *rule = NULL;

    while (!outcome->refusal && (rule = policy_rules_next(&change->staged, rule))) {
        outcome->line = rule->line;
        outcome->refusal = check_way(engine, change,
                                     policy_rule_is_pattern(rule) ? rule->settings.dead_letter
                                                                  : policy_rule_name(rule));
    }
    while (!outcome->refusal && change->reaches_other_tubes &&
           (rule = policy_rules_next(&engine->rules, rule))) {
        outcome->line = 0;
        outcome->refusal = check_way(engine, change, rule->settings.dead_letter);
    }
    return !outcome->refusal;
}

/* Moves on to the next tube that the change may touch; to none after the last. */
static void next_tube(struct engine *engine, struct policy_change *change)
{
    struct tube *previous = change->tube, *next = NULL;

    if (change->reaches_other_tubes) {
        struct list *link = previous ? previous->link.next : engine->tubes.next;
        next = link == &engine->tubes ? NULL : container_of(link, struct tube, link);
    } else {
        while (!next && (change->rule = policy_rules_next(&change->staged, change->rule)))
            next = tube_find(engine, policy_rule_name(change->rule));
    }
    change->tube = next ? tube_hold(next) : NULL;
    if (previous)
        tube_release(engine, previous);
}

static void begin_step(struct engine *engine, struct policy_change *change, int step)
{
    for (const struct policy_rule *rule = NULL;
         (rule = policy_rules_next(&change->staged, rule));) {
        const struct tube *tube = tube_find(engine, policy_rule_name(rule));
        change->reaches_other_tubes |= tube && lanes_count(tube) > 0;
    }
    change->step = step;
    next_tube(engine, change);
}

static void start_walk(struct policy_change *change)
{
    walk_start(&change->walk, change->tube, 1U << JOB_READY | 1U << JOB_DELAYED);
    change->is_walking = true;
}

static void stop_walk(struct policy_change *change)
{
    if (change->is_walking)
        walk_stop(&change->walk);
    change->is_walking = false;
}

static void survey_tube(struct engine *engine, struct policy_change *change)
{
    const struct tube *tube = change->tube;
    struct policy_settings settings =
        policy_resolve(engine, &change->staged, tube_name(tube)).settings;
    const uint64_t *values = settings.values, *old = policy_of(tube)->values;

    if (!tube->policy && !policy_settings_are_empty(&settings))
        change->cost += sizeof(struct policy);
    if ((values[POLICY_TTL] || values[POLICY_UNIQUE]) && !(old[POLICY_TTL] || old[POLICY_UNIQUE]))
        change->cost += tube_job_count(tube) * policy_index_cost();
    change->ttl = values[POLICY_DEAD_LETTER] ? 0 : values[POLICY_TTL];
    if (change->is_dry_run && change->ttl > 0 && change->ttl != old[POLICY_TTL])
        start_walk(change);
}

/* The next piece of step 2 or 4: one tube, or one of its jobs. False if memory ran out. */
static bool advance(struct engine *engine, struct policy_change *change)
{
    struct job *job = change->is_walking ? walk_next(&change->walk) : NULL;
    bool must_reindex = false;

    engine->work++;
    if (job && change->step == STEP_SURVEY) {
        change->outcome.deletes += elapsed(job_ttl_start(job), engine->now) >= change->ttl;
    } else if (job && !policy_index_review(engine, job)) {
        walk_back(&change->walk, job);
        return false;
    } else if (!job && change->is_walking) {
        stop_walk(change);
        policy_drop_if_unused(engine, change->tube);
    } else if (!job && change->step == STEP_SURVEY) {
        survey_tube(engine, change);
    } else if (!job && !policy_refresh(engine, change->tube, &must_reindex)) {
        return false;
    }
    if (must_reindex)
        start_walk(change);
    if (!change->is_walking)
        next_tube(engine, change);
    return true;
}

static void remove_if_empty(struct engine *engine, struct policy_rule *rule)
{
    if (rule && policy_settings_are_empty(&rule->settings))
        policy_rules_remove(engine, &engine->rules, rule);
}

/* All that can fail in a commit. */
static bool prepare_commit(struct engine *engine, struct policy_change *change)
{
    struct policy_rule *rule = NULL;

    while ((rule = policy_rules_next(&change->staged, rule)) &&
           policy_rule_hold_tubes(engine, rule) &&
           policy_rules_ensure(engine, &engine->rules, policy_rule_name(rule)))
        engine->work++;
    if (!rule)
        return true;
    for (rule = NULL; (rule = policy_rules_next(&change->staged, rule));)
        remove_if_empty(engine, policy_rules_find(engine, &engine->rules, policy_rule_name(rule)));
    return false;
}

static bool commit(struct engine *engine, struct policy_change *change, enum journal_need need)
{
    struct journal *journal = engine->journal;

    if (!prepare_commit(engine, change))
        return false;
    for (struct policy_rule *staged = NULL;
         (staged = policy_rules_next(&change->staged, staged));) {
        struct policy_rule *rule =
            policy_rules_find(engine, &engine->rules, policy_rule_name(staged));
        policy_rule_swap(rule, staged);
        if (journal)
            journal->item_changed(journal, &rule->item, need);
        if (journal && policy_settings_are_empty(&rule->settings))
            journal->item_removed(journal, &rule->item);
        remove_if_empty(engine, rule);
    }
    begin_step(engine, change, STEP_APPLY);
    return true;
}

static enum result finish_survey(struct engine *engine, struct policy_change *change)
{
    struct journal *journal = engine->journal;
    size_t count = change->outcome.rule_count;

    /* Indexing is new work, like a put. A few limits may be set on a full server. */
    if (change->cost > 0 && !memory_has_margin(engine->memory, change->cost))
        return RESULT_NO_ROOM;
    if (change->is_dry_run)
        return RESULT_OK;

    /* The file is applied again at each start, so it need not wait for room on disk. */
    bool has_room = !journal || journal->has_room(journal, count, 0);
    if ((!has_room && change->mode != POLICY_FILE) ||
        !commit(engine, change, has_room ? NEED_AGREED : NEED_OPTIONAL))
        return RESULT_NO_ROOM;
    engine->memory->promised += change->promised = change->cost;
    return RESULT_PENDING;
}

static enum result step(struct engine *engine, struct task *task)
{
    struct policy_change *change = container_of(task, struct policy_change, task);
    enum result result = RESULT_PENDING;

    if (change->step == STEP_PREPARE) {
        if (!complete_all(engine, change))
            return RESULT_NO_ROOM;
        if (!check_dead_letters(engine, change))
            return RESULT_REFUSED;
        if (change->outcome.rule_count == 0)
            return RESULT_OK;
        begin_step(engine, change, STEP_SURVEY);
    }
    for (uint64_t start = engine->work;
         result == RESULT_PENDING && engine_has_time(engine, start);) {
        if (!change->tube) {
            result = change->step == STEP_SURVEY ? finish_survey(engine, change) : RESULT_OK;
        } else if (!advance(engine, change)) {
            task->resume_at = engine->now + MEMORY_RETRY;
            break;
        }
    }
    return result;
}

static void end(struct engine *engine, struct task *task, enum result result)
{
    struct policy_change *change = container_of(task, struct policy_change, task);

    if (task->client)
        engine->events->policy_ended(task->client->owner, result, change);
    else if (change->ended && result != RESULT_PENDING)
        change->ended(change->owner, result, change);
    policy_change_free(engine, change);
    if (!list_is_empty(&engine->policy_changes))
        task_resume(engine,
                    &container_of(engine->policy_changes.next, struct policy_change, link)->task);
}

struct policy_change *policy_change_new(struct engine *engine, enum policy_mode mode,
                                        bool is_dry_run)
{
    static const struct task_type type = {step, end};
    struct policy_change *change = memory_alloc(engine->memory, sizeof *change);
    if (!change)
        return NULL;
    *change = (struct policy_change){.mode = mode, .is_dry_run = is_dry_run};
    list_init(&change->link);
    if (policy_rules_init(engine, &change->staged) && task_open(engine, &change->task, &type))
        return change;
    policy_rules_free(engine, &change->staged);
    memory_free(engine->memory, change, sizeof *change);
    return NULL;
}

void policy_change_free(struct engine *engine, struct policy_change *change)
{
    stop_walk(change);
    if (change->tube)
        tube_release(engine, change->tube);
    for (struct policy_rule *rule; (rule = policy_rules_next(&change->staged, NULL));)
        policy_rules_remove(engine, &change->staged, rule);
    policy_rules_free(engine, &change->staged);
    engine->memory->promised -= change->promised;
    list_remove(&change->link);
    task_close(engine, &change->task);
    memory_free(engine->memory, change, sizeof *change);
}

enum result policy_change_start(struct engine *engine, struct policy_change *change,
                                struct client *client)
{
    bool is_first = list_is_empty(&engine->policy_changes);

    list_append(&engine->policy_changes, &change->link);
    task_assign(&change->task, client);
    if (is_first)
        task_run(engine, &change->task);
    return RESULT_PENDING;
}

void policy_change_submit(struct engine *engine, struct policy_change *change,
                          void (*ended)(void *owner, enum result result,
                                        const struct policy_change *change),
                          void *owner)
{
    change->ended = ended;
    change->owner = owner;
    policy_change_start(engine, change, NULL);
}

void policy_change_hurry(struct engine *engine)
{
    if (list_is_empty(&engine->policy_changes))
        return;
    struct task *task =
        &container_of(engine->policy_changes.next, struct policy_change, link)->task;
    enum result result;
    while ((result = step(engine, task)) == RESULT_PENDING && task->resume_at <= engine->now)
        continue;
    if (result != RESULT_PENDING)
        end(engine, task, result);
}

/* Steps 3 and 4, without a break. A cycle may come and go while records are applied. */
static bool restore_rule(struct engine *engine, struct policy_change *change, struct text name,
                         const struct stored_policy *stored)
{
    const struct policy_rule *present = policy_rule_find(engine, name);

    if (!policy_change_add(engine, change, name, UINT32_MAX, &stored->settings, 0))
        return false;
    policy_rules_next(&change->staged, NULL)->from_file = stored->from_file;
    change->reaches_other_tubes =
        name_is_pattern(name) || stored->settings.values[POLICY_LANES] !=
                                     (present ? present->settings.values[POLICY_LANES] : 0);
    if (!commit(engine, change, NEED_OPTIONAL))
        return false;
    while (change->tube && advance(engine, change))
        continue;
    return !change->tube;
}

bool restore_policy(struct engine *engine, struct text name, const struct stored_policy *stored)
{
    struct policy_change *change = policy_change_new(engine, POLICY_MERGE, false);
    if (!change)
        return false;
    bool is_restored = restore_rule(engine, change, name, stored);
    policy_change_free(engine, change);
    return is_restored;
}
