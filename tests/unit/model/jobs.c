/* Queues, failures, groups and the passing of time. */
#include "model.h"

bool model_is_in(const struct model_job *job, const struct model_tube *tube, enum scope scope)
{
    return job->tube == tube || (scope == WITH_LANES && job->tube->parent == tube);
}

static bool has_state(const struct model_job *job, enum job_state state)
{
    return job->state == state || state == ANY_STATE;
}

unsigned model_count(struct model *model, const struct model_tube *tube, enum scope scope,
                     enum job_state state)
{
    unsigned count = 0;
    for_each_job (job, model)
        count += model_is_in(job, tube, scope) && has_state(job, state);
    return count;
}

unsigned model_members(struct model *model, int group, enum job_state state)
{
    unsigned count = 0;
    for_each_job (job, model)
        count += job->tags.group == group && has_state(job, state);
    return count;
}

struct model_job *model_job_in(struct model *model, const struct action *action, unsigned states)
{
    struct model_job *job = &model->jobs[action->id];
    bool fits = states >> job->state & 1 || (states & OWN && job->holder == action->client);
    return model_found(action, job->tube && fits) ? job : NULL;
}

bool model_by_arrival(const struct model_job *a, const struct model_job *b)
{
    return a->entered.turn == b->entered.turn ? a->entered.place < b->entered.place
                                              : a->entered.turn < b->entered.turn;
}

static uint64_t rank(const struct model_job *job)
{
    if (job->state == JOB_READY)
        return job->priority;
    return job->tags.after ? NEVER : job->deadline;
}

bool model_by_queue(const struct model_job *a, const struct model_job *b)
{
    if (a->state == JOB_BURIED)
        return model_by_arrival(a, b);
    return rank(a) == rank(b) ? a->id < b->id : rank(a) < rank(b);
}

unsigned model_list(struct model *model, const struct model_tube *tube, enum scope scope,
                    enum job_state state, model_order *goes_before, struct model_job **jobs)
{
    unsigned count = 0;
    for_each_job (job, model) {
        if (!model_is_in(job, tube, scope) || job->state != state)
            continue;
        unsigned place = count++;
        for (; place > 0 && goes_before(job, jobs[place - 1]); place--)
            jobs[place] = jobs[place - 1];
        jobs[place] = job;
    }
    return count;
}

struct model_tube *model_make_tube(struct model *model, struct model_tube *tube)
{
    for (struct model_tube *next = tube; next; next = next->parent) {
        if (!next->life.made.turn)
            next->life.made.turn = model->turn;
    }
    return tube;
}

void model_count_event(struct model_tube *tube, enum policy_counter counter)
{
    for (; tube; tube = tube->parent)
        tube->life.policy_counts[counter] += model_policy_is_set(&tube->policy);
}

void model_place(struct model *model, struct model_job *job, enum job_state state)
{
    job->state = state;
    job->entered = (struct moment){model->turn, 0};
    job->since = model->now;
    job->holder = NULL;
    job->deadline = 0;
    job->tags.after = 0;
}

void model_place_at(struct model *model, struct model_job *job, nanos deadline)
{
    model_place(model, job, deadline > model->now ? JOB_DELAYED : JOB_READY);
    if (deadline > model->now)
        job->deadline = deadline;
}

void model_start_afresh(struct model *model, struct model_job *job)
{
    job->past.counts[JOB_ATTEMPTS] = job->past.counts[JOB_CRASHES] = 0;
    job->restarts_attempts = false;
    job->ttl_start = max(model->now, job->deadline);
}

static void note_failure(struct model *model, struct model_job *job, enum cause cause)
{
    job->past.failure = cause;
    job->past.failed_at = model->now;
    job->past.failed_by = job->holder ? job->holder->id : 0;
}

static void bury(struct model *model, struct model_job *job)
{
    job->past.counts[JOB_BURIES]++;
    model_place(model, job, JOB_BURIED);
}

static void end_group(struct model *model, int group, bool has_failed)
{
    for_each_job (job, model) {
        if (job->tags.after != group)
            continue;
        if (has_failed) {
            note_failure(model, job, CAUSE_GROUP_FAILED);
            bury(model, job);
        } else {
            model_place_at(model, job, job->deadline);
            job->ttl_start = max(model->now, job->deadline);
        }
    }
}

void model_delete(struct model *model, struct model_job *job, bool is_lost)
{
    struct model_remembered_key *remembered = &job->tube->remembered_keys[job->tags.key];
    nanos until = model->now + job->tags.key_span;

    if (job->tags.key && until >= remembered->until)
        *remembered = (struct model_remembered_key){until == remembered->until ? 0 : job->id, until,
                                                    job->importer};
    job->tube = NULL;
    job->holder = NULL;
    if (job->tags.group && (is_lost || model_members(model, job->tags.group, ANY_STATE) == 0))
        end_group(model, job->tags.group, is_lost);
}

/* False if its tube has no dead-letter tube. */
static bool dead_letter(struct model *model, struct model_job *job)
{
    struct model_tube *target = model_dead_letter(model, &job->tube->policy);
    if (!target)
        return false;
    if (!job->past.origin)
        job->past.origin = job->tube;
    job->tube = model_make_tube(model, target);
    job->ttl_start = model->now;
    job->restarts_attempts = true;
    model_place(model, job, JOB_READY);
    return true;
}

static nanos backoff(struct model *model, const struct model_job *job)
{
    const uint64_t *policy = job->tube->policy.values;
    nanos limit = policy[POLICY_BACKOFF_MAX] ? policy[POLICY_BACKOFF_MAX] : 3600 * SECOND;
    uint32_t doublings = min(job->past.counts[JOB_ATTEMPTS] - 1, 29);
    nanos least = earliest(policy[POLICY_BACKOFF] << doublings, limit);

    const struct job *real = engine_find_job(model->sim.engine, job->id);
    nanos delay = real ? job_delay(real) : least; /* or else it is about to expire */
    if (delay < least || delay > least + least / 4)
        model_fail(model, "job %" PRIu64 " backs off for %g s, from %g", job->id, SECONDS(delay),
                   SECONDS(least));
    return delay;
}

static bool reaches(uint32_t count, uint64_t limit)
{
    return limit > 0 && count >= limit;
}

void model_take_back(struct model *model, struct model_job *job, enum cause cause, nanos delay)
{
    const uint64_t *policy = job->tube->policy.values;
    uint32_t *counts = job->past.counts;
    bool is_crash = cause == CAUSE_TIMEOUT || cause == CAUSE_DISCONNECT;

    note_failure(model, job, cause);
    counts[JOB_ATTEMPTS]++;
    counts[JOB_CRASHES] += is_crash;
    counts[JOB_TIMEOUTS] += cause == CAUSE_TIMEOUT;
    counts[JOB_RELEASES] += cause == CAUSE_RELEASED;

    if (cause == CAUSE_BURIED) {
        bury(model, job);
    } else if (reaches(counts[JOB_ATTEMPTS], policy[POLICY_MAX_ATTEMPTS]) ||
               (is_crash && reaches(counts[JOB_CRASHES], policy[POLICY_MAX_CRASHES]))) {
        model_count_event(job->tube, POLICY_EXHAUSTED);
        if (!dead_letter(model, job))
            bury(model, job);
    } else {
        if (delay == 0 && policy[POLICY_BACKOFF])
            delay = job->delay = backoff(model, job);
        model_place_at(model, job, model->now + delay);
    }
}

nanos model_expiry(const struct model_job *job, nanos ttl)
{
    bool is_waiting = job->state == JOB_READY || (job->state == JOB_DELAYED && !job->tags.after);
    return is_waiting && ttl > 0 ? job->ttl_start + ttl : NEVER;
}

static nanos expiry_of(const struct model_job *job)
{
    return model_expiry(job, job->tube->policy.values[POLICY_TTL]);
}

static nanos deadline_of(const struct model_job *job)
{
    return job->deadline > 0 && !job->tags.after ? job->deadline : NEVER;
}

static void end_what_is_due(struct model *model)
{
    for_each_tube (tube, model) {
        if (tube->life.paused_until <= model->now)
            tube->life.pause = tube->life.paused_until = 0;
    }
    for_each_job (job, model) {
        if (deadline_of(job) > model->now)
            continue;
        if (job->state == JOB_DELAYED)
            model_place(model, job, JOB_READY);
        else
            model_take_back(model, job, CAUSE_TIMEOUT, 0);
    }
    for_each_job (job, model) {
        if (expiry_of(job) > model->now)
            continue;
        model_count_event(job->tube, POLICY_EXPIRED);
        note_failure(model, job, CAUSE_EXPIRED);
        if (!dead_letter(model, job))
            model_delete(model, job, true);
    }
}

static bool is_needed(struct model *model, const struct model_tube *tube)
{
    bool needed = tube->index == 0 || model_policy_is_set(&model->rules[tube->index]) ||
                  tube->life.pause > 0 || tube->life.rate_used_until + RATE_SLACK >= model->now ||
                  model_count(model, tube, ALONE, ANY_STATE) > 0;

    for_each_client (client, model)
        needed |= client->used == tube || client->watch_turns[tube->index];
    for (int i = 0; i < MODEL_TUBES; i++)
        needed |= model_dead_letter(model, &model->rules[i]) == tube;
    return needed;
}

static void make_and_drop_tubes(struct model *model)
{
    bool stays[MODEL_TUBES] = {0};

    for_each_tube (tube, model) {
        if (!is_needed(model, tube))
            continue;
        stays[model_make_tube(model, tube)->index] = true;
        if (tube->parent)
            stays[tube->parent->index] = true;
    }
    for_each_tube (tube, model) {
        if (!stays[tube->index])
            tube->life = (struct model_life){0};
    }
}

static uint64_t place_in_list(const struct list *list, const struct list *member)
{
    uint64_t place = 1;
    for (const struct list *link = list->next; link != member; link = link->next)
        place++;
    return place;
}

/* What the server lacks is left for the report to show. */
static void follow_order(struct model *model)
{
    const struct engine *engine = model->sim.engine;

    for_each_job (job, model) {
        const struct job *real = engine_find_job(engine, job->id);
        if (real && !job->entered.place)
            job->entered.place = real->state == JOB_BURIED
                                     ? real->history->burial
                                     : place_in_list(&real->tube->jobs[real->state], &real->link);
    }
    for_each_tube (tube, model) {
        const struct tube *real = tube_find(engine, text_of(tube->name));
        if (real && !tube->life.made.place)
            tube->life.made.place = place_in_list(&engine->tubes, &real->link);
    }
}

void model_settle(struct model *model)
{
    end_what_is_due(model);
    model_serve(model);
    make_and_drop_tubes(model);
    follow_order(model);
    model->turn++;
    model->is_a_tie = false;
}

struct next_event {
    nanos now, at;
    const void *owner; /* the tube or client that it happens to */
    bool is_a_tie;
};

static void consider(struct next_event *next, nanos at, const void *owner)
{
    if (at <= next->now || at > next->at)
        return;
    next->is_a_tie = at == next->at && (next->is_a_tie || owner != next->owner);
    next->at = at;
    next->owner = owner;
}

nanos model_next_event(struct model *model, bool *is_a_tie)
{
    struct next_event next = {.now = model->now, .at = NEVER};

    for_each_job (job, model) {
        consider(&next, deadline_of(job), job->holder ? (void *)job->holder : job->tube);
        consider(&next, expiry_of(job), job->tube);
    }
    for_each_tube (tube, model) {
        consider(&next, tube->life.paused_until, tube);
        consider(&next, tube->life.rate_used_until + RATE_SLACK + 1, tube);
        consider(&next, model_next_turn(tube), tube);
    }
    for_each_client (client, model) {
        if (client->wait.turn) {
            consider(&next, client->wait.deadline, client);
            consider(&next, model_first_timeout(model, client) - SECOND, client);
        }
    }
    *is_a_tie = next.is_a_tie;
    return next.at;
}
