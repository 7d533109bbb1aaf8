#include "policy_change.h"

#include "engine/restore.h"
#include "policy_index.h"
#include "policy_tube.h"

/* If the system refuses memory in STEP_APPLY, the change waits this long and goes on. */
#define MEMORY_RETRY (100 * MILLISECOND)

const struct policy_outcome *policy_change_outcome(const struct policy_change *change)
{
    return &change->outcome;
}

void policy_change_make_dry_run(struct policy_change *change, policy_describer *describe)
{
    change->describe = describe;
}

bool policy_change_set_text(struct engine *engine, struct policy_change *change, struct text text,
                            policy_parser *parse)
{
    if (text.length == 0)
        return true;
    if (!memory_has_margin(engine->memory, text.length) ||
        !(change->text = memory_alloc(engine->memory, text.length)))
        return false;
    change->text_size = text.length;
    change->unparsed = (struct text){memcpy(change->text, text.data, text.length), text.length};
    change->parse = parse;
    return true;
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

/* NULL after the last. */
static struct policy_rule *next_rule(struct policy_change *change, const struct policy_rules *rules)
{
    struct policy_rule *rule = radix_find_from(&rules->by_serial, change->next_serial);
    if (rule)
        change->next_serial = rule->serial + 1;
    return rule;
}

/* A change that reaches other tubes goes through them all, and this moves it on by one. Any other
 * change is left with no tube, and finds the next by its rule's name: see take_tube. */
static void next_tube(struct engine *engine, struct policy_change *change)
{
    struct tube *previous = change->tube;
    struct list *link = previous ? previous->link.next : engine->tubes.next;

    change->tube = change->reaches_other_tubes && link != &engine->tubes
                       ? tube_hold(container_of(link, struct tube, link))
                       : NULL;
    if (previous)
        tube_release(engine, previous);
}

static enum result take_tube(struct engine *engine, struct policy_change *change,
                             struct policy_rule *rule)
{
    struct tube *tube = tube_find(engine, policy_rule_name(rule));
    change->tube = tube ? tube_hold(tube) : NULL;
    return RESULT_OK;
}

static void begin_step(struct engine *engine, struct policy_change *change, enum policy_step step)
{
    change->step = step;
    change->next_serial = 0;
    change->must_repeat = false;
    if (step == STEP_SURVEY || step == STEP_APPLY)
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
    if (change->describe && change->ttl > 0 && change->ttl != old[POLICY_TTL])
        start_walk(change);
}

/* The next piece of STEP_SURVEY or STEP_APPLY: one tube, or one of its jobs. False if memory ran
 * out. */
static bool visit_tube(struct engine *engine, struct policy_change *change)
{
    struct job *job = change->is_walking ? walk_next(&change->walk) : NULL;
    bool must_reindex = false;

    if (job && change->step == STEP_APPLY && change->reviewed++ % POLICY_INDEX_LOOK_AHEAD == 0)
        policy_index_look_ahead(engine, job);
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

static enum result parse_line(struct engine *engine, struct policy_change *change)
{
    change->outcome.error.line++;
    return change->parse(engine, change, &change->unparsed, &change->outcome.error);
}

static enum result describe(struct engine *engine, struct policy_change *change,
                            struct policy_rule *rule)
{
    change->describe(engine, rule, &change->outcome.report);
    return change->outcome.report.failed ? RESULT_NO_ROOM : RESULT_OK;
}

static enum result prepare(struct engine *engine, struct policy_change *change,
                           struct policy_rule *rule)
{
    change->has_prepared = true;
    return policy_rule_hold_tubes(engine, rule) &&
                   policy_rules_ensure(engine, &engine->rules, policy_rule_name(rule))
               ? RESULT_OK
               : RESULT_NO_ROOM;
}

static enum result discard(struct engine *engine, struct policy_change *change,
                           struct policy_rule *rule)
{
    struct policy_rule *present = policy_rules_find(engine, &engine->rules, policy_rule_name(rule));

    if (change->has_prepared && present && policy_settings_are_empty(&present->settings))
        policy_rules_remove(engine, &engine->rules, present);
    policy_rules_remove(engine, &change->staged, rule);
    return RESULT_OK;
}

static void swap_in(struct engine *engine, struct policy_rule *staged, enum journal_need need)
{
    struct journal *journal = engine->journal;
    struct policy_rule *rule = policy_rules_find(engine, &engine->rules, policy_rule_name(staged));

    policy_rule_swap(rule, staged);
    if (journal)
        journal->item_changed(journal, &rule->item, need);
    if (journal && policy_settings_are_empty(&rule->settings))
        journal->item_removed(journal, &rule->item);
    engine->work++;
}

static enum result commit(struct engine *engine, struct policy_change *change)
{
    struct journal *journal = engine->journal;
    bool has_room = !journal || journal->has_room(journal, change->outcome.rule_count, 0);

    /* The file is applied again at each start, so it need not wait for room on disk. */
    if (!has_room && change->mode != POLICY_FILE)
        return RESULT_NO_ROOM;
    for (struct policy_rule *rule = NULL; (rule = policy_rules_next(&change->staged, rule));)
        swap_in(engine, rule, has_room ? NEED_AGREED : NEED_OPTIONAL);
    return RESULT_OK;
}

/* After a step's last rule or tube. */
static enum result finish_step(struct engine *engine, struct policy_change *change)
{
    enum policy_step step = change->step, next = change->must_repeat ? step : step + 1;

    if (step == STEP_COMPLETE) {
        change->outcome.rule_count = change->staged.by_name.count;
        if (change->outcome.rule_count == 0)
            next = STEP_DONE;
    } else if (step == STEP_SURVEY) {
        /* The margin, and not the limit, so that a few policies can be set on a full server. */
        if (change->cost > 0 && !memory_has_margin(engine->memory, change->cost))
            return RESULT_NO_ROOM;
        if (change->describe)
            next = STEP_DISCARD;
        else
            engine->memory->promised += change->promised = change->cost;
    } else if (step == STEP_PREPARE && commit(engine, change) != RESULT_OK) {
        return RESULT_NO_ROOM;
    }
    begin_step(engine, change, next);
    return RESULT_OK;
}

/* The rule that the step takes next, or NULL. */
static struct policy_rule *rule_to_visit(struct engine *engine, struct policy_change *change)
{
    switch (change->step) {
    case STEP_PARSE:
        return NULL;
    case STEP_INCLUDE:
        return change->mode != POLICY_MERGE ? next_rule(change, &engine->rules) : NULL;
    case STEP_RECHECK:
        return change->reaches_other_tubes ? next_rule(change, &engine->rules) : NULL;
    case STEP_DESCRIBE:
        return change->describe ? next_rule(change, &change->staged) : NULL;
    case STEP_SURVEY:
    case STEP_APPLY:
        return change->reaches_other_tubes ? NULL : next_rule(change, &change->staged);
    default:
        return next_rule(change, &change->staged);
    }
}

/* Does the next piece of the change. False if that must wait for memory. */
static bool advance(struct engine *engine, struct policy_change *change)
{
    static policy_visitor *const visitors[STEP_DONE] = {
        [STEP_INCLUDE] = policy_include, [STEP_COMPLETE] = policy_complete,
        [STEP_CHECK] = policy_check,     [STEP_RECHECK] = policy_recheck,
        [STEP_DESCRIBE] = describe,      [STEP_SURVEY] = take_tube,
        [STEP_PREPARE] = prepare,        [STEP_APPLY] = take_tube,
        [STEP_DISCARD] = discard,
    };

    engine->work++;
    if (change->tube)
        return visit_tube(engine, change);
    struct policy_rule *rule = rule_to_visit(engine, change);
    enum result result;
    if (rule)
        result = visitors[change->step](engine, change, rule);
    else if (change->step == STEP_PARSE && change->unparsed.length > 0)
        result = parse_line(engine, change);
    else
        result = finish_step(engine, change);
    if (result != RESULT_OK) {
        change->result = result;
        begin_step(engine, change, STEP_DISCARD);
    }
    return true;
}

static enum result step(struct engine *engine, struct task *task)
{
    struct policy_change *change = container_of(task, struct policy_change, task);

    for (uint64_t start = engine->work;
         change->step != STEP_DONE && engine_has_time(engine, start);) {
        if (!advance(engine, change)) {
            task->resume_at = engine->now + MEMORY_RETRY;
            break;
        }
    }
    return change->step == STEP_DONE ? change->result : RESULT_PENDING;
}

/* NULL if there is none. */
static struct policy_change *change_in_progress(const struct engine *engine)
{
    return list_is_empty(&engine->policy_changes)
               ? NULL
               : container_of(engine->policy_changes.next, struct policy_change, link);
}

static void end(struct engine *engine, struct task *task, enum result result)
{
    struct policy_change *change = container_of(task, struct policy_change, task);

    if (task->client)
        engine->events->policy_ended(task->client->owner, result, change);
    else if (change->ended && result != RESULT_PENDING)
        change->ended(change->owner, result, change);
    policy_change_free(engine, change);
    if (change_in_progress(engine))
        task_resume(engine, &change_in_progress(engine)->task);
}

struct policy_change *policy_change_new(struct engine *engine, enum policy_mode mode)
{
    static const struct task_type type = {step, end};
    struct policy_change *change = memory_alloc(engine->memory, sizeof *change);
    if (!change)
        return NULL;
    *change = (struct policy_change){.mode = mode, .outcome.report = buffer_new(engine->memory)};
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
        discard(engine, change, rule);
    policy_rules_free(engine, &change->staged);
    memory_free(engine->memory, change->text, change->text_size);
    buffer_free(&change->outcome.report);
    engine->memory->promised -= change->promised;
    list_remove(&change->link);
    task_close(engine, &change->task);
    memory_free(engine->memory, change, sizeof *change);
}

enum result policy_change_start(struct engine *engine, struct policy_change *change,
                                struct client *client)
{
    bool is_first = !change_in_progress(engine);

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

bool policy_change_hurry(struct engine *engine)
{
    struct policy_change *change = change_in_progress(engine);

    if (!change)
        return true;
    while (change->step != STEP_DONE) {
        if (!advance(engine, change))
            return false;
    }
    end(engine, &change->task, change->result);
    return true;
}

void policy_catch_up(struct engine *engine)
{
    struct policy_change *change = change_in_progress(engine);
    if (change && step(engine, &change->task) != RESULT_PENDING)
        policy_change_free(engine, change);
}

nanos policy_next_catch_up(const struct engine *engine)
{
    const struct policy_change *change = change_in_progress(engine);
    return change ? latest(change->task.resume_at, engine->now) : NEVER;
}

bool policy_will_catch_up(const struct engine *engine)
{
    const struct policy_change *change = change_in_progress(engine);
    return engine->is_passive && change && change->must_repeat;
}

/* A log can have any number of rules, and a pattern can reach any tube. So one pass over the tubes
 * serves all the rules that are restored before it begins. The pass is a change with no rules of
 * its own, which is put straight into STEP_APPLY. `must_repeat` makes it start from the first tube
 * once it has finished the pass that it is in, if any. */
static bool plan_catch_up(struct engine *engine)
{
    struct policy_change *change = change_in_progress(engine);

    if (!change) {
        if (!(change = policy_change_new(engine, POLICY_MERGE)))
            return false;
        change->reaches_other_tubes = true;
        list_append(&engine->policy_changes, &change->link);
    }
    change->step = STEP_APPLY;
    change->must_repeat = true;
    return true;
}

/* Nothing is checked, since a cycle may come and go while records are applied. */
static bool restore_rule(struct engine *engine, struct policy_change *change, struct text name,
                         const struct stored_policy *stored)
{
    if (!policy_change_add(engine, change, name, UINT32_MAX, &stored->settings, 0))
        return false;
    struct policy_rule *rule = policy_rules_next(&change->staged, NULL);
    rule->from_file = stored->from_file;
    if (prepare(engine, change, rule) != RESULT_OK)
        return false;
    swap_in(engine, rule, NEED_OPTIONAL);
    return true;
}

bool restore_policy(struct engine *engine, struct text name, const struct stored_policy *stored)
{
    struct policy_change *change =
        plan_catch_up(engine) ? policy_change_new(engine, POLICY_MERGE) : NULL;
    if (!change)
        return false;
    bool is_restored = restore_rule(engine, change, name, stored);
    policy_change_free(engine, change);
    return is_restored;
}
