/* Who may have which job. The model chooses none itself: it takes the jobs that the waiting clients
 * have heard of, requires each to be a legal choice, and then that nobody still waits in vain. */
#include "model.h"

/* Stretched by the slack, so that turns which are taken late cannot exceed the rate. */
static nanos interval_of(const struct model_tube *tube)
{
    uint64_t rate = tube->policy.values[POLICY_RATE];
    return (tube->policy.period + RATE_SLACK + rate - 1) / rate;
}

nanos model_next_turn(const struct model_tube *tube)
{
    if (!tube->policy.values[POLICY_RATE])
        return 0;
    nanos saved = (max(tube->policy.values[POLICY_BURST], 1) - 1) * interval_of(tube);
    return elapsed(saved, tube->life.rate_used_until);
}

static void take_turn(struct model *model, struct model_tube *tube)
{
    if (!tube->policy.values[POLICY_RATE])
        return;
    if (model->now > tube->life.rate_used_until + RATE_SLACK)
        tube->life.rate_used_until = model->now;
    tube->life.rate_used_until += interval_of(tube);
}

static nanos next_turn_for(const struct model_job *job)
{
    const struct model_tube *parent = job->tube->parent;
    return max(model_next_turn(job->tube), parent ? model_next_turn(parent) : 0);
}

bool model_key_is_busy(struct model *model, const struct model_job *job)
{
    int key = job->tags.concurrency_key;
    unsigned reserved = 0;

    for_each_job (other, model)
        reserved += other->holder && other->tags.concurrency_key == key;
    return key && reserved >= model->concurrency_limits[key];
}

bool model_head_is_open(struct model *model, const struct model_tube *tube)
{
    bool is_open = false;
    for_each_job (job, model)
        is_open |= job->tube == tube && job->state == JOB_READY && model_key_is_busy(model, job);
    return is_open;
}

const char *model_limit(struct model *model, const struct model_job *job)
{
    if (job->tags.after)
        return "group";
    if (model_key_is_busy(model, job))
        return "concurrency-key";
    for (const struct model_tube *tube = job->tube; tube; tube = tube->parent) {
        uint64_t limit = tube->policy.values[POLICY_MAX_RESERVED];
        if (limit > 0 && model_count(model, tube, WITH_LANES, JOB_RESERVED) >= limit)
            return "max-reserved";
    }
    return next_turn_for(job) > model->now ? "rate" : NULL;
}

bool model_is_paused(const struct model_tube *tube)
{
    return tube->life.pause > 0 || (tube->parent && tube->parent->life.pause > 0);
}

bool model_watches(const struct model_client *client, const struct model_tube *tube)
{
    return client->watch_turns[tube->index] ||
           (tube->parent && client->watch_turns[tube->parent->index]);
}

void model_grant(struct model *model, struct model_client *client, struct model_job *job)
{
    if (job->restarts_attempts)
        job->past.counts[JOB_ATTEMPTS] = job->past.counts[JOB_CRASHES] = 0;
    job->restarts_attempts = false;
    if (job->state == JOB_BURIED || job->ttl_start > model->now)
        job->ttl_start = model->now;
    model_place(model, job, JOB_RESERVED);
    job->holder = client;
    job->deadline = model->now + job->ttr * SECOND;
    job->past.counts[JOB_RESERVES]++;
    for (struct model_tube *tube = job->tube; tube; tube = tube->parent)
        take_turn(model, tube);
    model_show(client, "RESERVED", job);
}

nanos model_first_timeout(struct model *model, const struct model_client *client)
{
    nanos first = NEVER;
    for_each_job (job, model) {
        if (job->holder == client)
            first = earliest(first, job->deadline);
    }
    return first;
}

static bool is_in_view(const struct model_client *client, const struct model_job *job)
{
    return job->tube && job->state == JOB_READY && model_watches(client, job->tube) &&
           !model_is_paused(job->tube);
}

static bool may_have(struct model *model, const struct model_client *client,
                     const struct model_job *job)
{
    return is_in_view(client, job) && !model_limit(model, job);
}

static struct model_job *any_job_for(struct model *model, const struct model_client *client)
{
    for_each_job (job, model) {
        if (may_have(model, client, job))
            return job;
    }
    return NULL;
}

/* Whether the client reaches the tube as one of several lanes. */
static bool is_shared(const struct model_client *client, const struct model_tube *tube)
{
    return tube->parent ? client->watch_turns[tube->parent->index] > 0
                        : tube->policy.values[POLICY_LANES] > 0;
}

/* Whether a client that may have both jobs must get `a` first. */
static bool goes_before(const struct model_client *client, const struct model_job *a,
                        const struct model_job *b)
{
    if (a->tube == b->tube)
        return model_by_queue(a, b);
    if (client->is_weighted) {
        const struct model_tube *parent = b->tube->parent ? b->tube->parent : b->tube;
        bool is_direct = b->tube->parent && client->watch_turns[b->tube->index];
        return !is_direct && model_is_in(a, parent, WITH_LANES) && a->priority < b->priority;
    }
    return is_shared(client, a->tube) ? a->priority < b->priority : model_by_queue(a, b);
}

static bool is_next_for(struct model *model, const struct model_client *client,
                        const struct model_job *job)
{
    if (!may_have(model, client, job))
        return false;
    for_each_job (other, model) {
        if (!model->is_a_tie && may_have(model, client, other) && goes_before(client, other, job))
            return false;
    }
    return true;
}

static bool watch_alike(const struct model_client *a, const struct model_client *b,
                        const struct model_tube *tube)
{
    for (; tube; tube = tube->parent) {
        if (!a->watch_turns[tube->index] != !b->watch_turns[tube->index])
            return false;
    }
    return true;
}

/* Nobody that still waits has waited longer in the same line. A lane and its parent each have a
 * line, and a client with weights or many watches keeps its place between waits. */
static void check_turn(struct model *model, const struct model_client *client,
                       const struct model_job *job)
{
    if (client->peer->session.client->index)
        return;
    for_each_client (other, model) {
        if (other->wait.turn && other->wait.turn < client->wait.turn && !*model_heard(other) &&
            watch_alike(client, other, job->tube))
            model_fail(model, "client %" PRIu64 " got job %" PRIu64 " before client %" PRIu64,
                       client->id, job->id, other->id);
    }
}

static uint64_t next_heard_of(struct model_client *client)
{
    return client->wait.turn ? model_heard_number(client, "RESERVED ", client->wait.granted) : 0;
}

static bool grant_next(struct model *model, struct model_client *client)
{
    struct model_job *job = &model->jobs[next_heard_of(client) % MODEL_JOBS];

    if (!is_next_for(model, client, job) || client->wait.granted == client->wait.wanted)
        return false;
    check_turn(model, client, job);
    if (client->wait.granted++ == 0 && client->wait.is_batch)
        buffer_add_string(&client->expected, "RESERVED_BATCH ?\r\n");
    model_grant(model, client, job);
    return true;
}

/* Whether a job in its view waits for a turn that comes within a second of the reserve and, if
 * `only`, for nothing else. */
static bool has_turn_soon(struct model *model, const struct model_client *client, bool only)
{
    for_each_job (job, model) {
        nanos turn = next_turn_for(job);
        if (is_in_view(client, job) && turn > model->now &&
            turn <= client->wait.start + SECOND - MILLISECOND &&
            (!only || strcmp(model_limit(model, job), "rate") == 0))
            return true;
    }
    return false;
}

/* Once a client has stayed for a turn that then went to another, it may be let go at any time. */
static bool times_out(struct model *model, struct model_client *client)
{
    const struct model_wait *wait = &client->wait;

    if (wait->is_stopped)
        return true;
    if (model->now < wait->deadline || has_turn_soon(model, client, true))
        return false;
    return *model_heard(client) || model->now >= wait->start + SECOND ||
           (model->now == wait->deadline && !has_turn_soon(model, client, false));
}

static void end_wait_if_due(struct model *model, struct model_client *client)
{
    struct model_wait *wait = &client->wait;
    const struct model_job *job = any_job_for(model, client);

    if (next_heard_of(client))
        model_fail(model, "client %" PRIu64 " should not have got job %" PRIu64, client->id,
                   next_heard_of(client));
    if (job && wait->granted < wait->wanted && !(model->is_a_tie && *model_heard(client)))
        model_fail(model, "client %" PRIu64 " should have got job %" PRIu64, client->id, job->id);

    bool is_at_once = wait->is_batch && wait->deadline == wait->start;
    if (wait->granted > 0) {
        if (wait->is_batch && model_heard_number(client, "RESERVED_BATCH ", 0) != wait->granted)
            model_fail(model, "a batch is miscounted");
    } else if (model_first_timeout(model, client) - SECOND <= model->now && !wait->is_stopped) {
        buffer_add_string(&client->expected,
                          is_at_once ? "RESERVED_BATCH 0\r\n" : "DEADLINE_SOON\r\n");
    } else if (times_out(model, client)) {
        buffer_add_string(&client->expected,
                          wait->is_batch ? "RESERVED_BATCH 0\r\n" : "TIMED_OUT\r\n");
    } else {
        return;
    }
    wait->turn = 0;
}

void model_serve(struct model *model)
{
    for (bool has_granted = true; has_granted;) {
        has_granted = false;
        for_each_client (client, model)
            has_granted |= grant_next(model, client);
    }
    for_each_client (client, model) {
        if (client->wait.turn)
            end_wait_if_due(model, client);
    }
}
