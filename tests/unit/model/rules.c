/* Queues, reservations, policies and the passing of time. */
#include "model.h"

#include "../harness/require.h"

#include <inttypes.h>

const char *const model_tube_names[MODEL_TUBES] = {"default", "a", "b", "c"};

/* JOB_STATE_COUNT stands for every state. */
unsigned model_count(struct model *model, const struct model_tube *tube, enum job_state state)
{
    unsigned count = 0;
    model_for_each_job (job, model)
        count += job->tube == tube && (job->state == state || state == JOB_STATE_COUNT);
    return count;
}

static uint64_t rank(const struct model_job *job)
{
    if (job->state == JOB_READY)
        return job->priority;
    return job->state == JOB_BURIED ? job->turn : job->deadline;
}

/* `job` has the higher id. */
static struct model_job *better(struct model_job *best, struct model_job *job)
{
    return !best || rank(job) < rank(best) ? job : best;
}

struct model_job *model_head(struct model *model, const struct model_tube *tube,
                             enum job_state state)
{
    struct model_job *head = NULL;
    model_for_each_job (job, model) {
        if (job->tube == tube && job->state == state)
            head = better(head, job);
    }
    return head;
}

struct model_job *model_first_held(struct model *model, const struct model_client *client)
{
    struct model_job *first = NULL;
    model_for_each_job (job, model) {
        if (job->holder == client)
            first = better(first, job);
    }
    return first;
}

bool model_has_policy(const struct model_tube *tube)
{
    static const uint64_t none[POLICY_KEY_COUNT];
    return memcmp(tube->policy, none, sizeof none) != 0;
}

bool model_is_limited(struct model *model, const struct model_tube *tube)
{
    uint64_t limit = tube->policy[POLICY_MAX_RESERVED];
    return tube->next_reservation > model->now ||
           (limit > 0 && model_count(model, tube, JOB_RESERVED) >= limit);
}

struct model_tube *model_make_tube(struct model *model, struct model_tube *tube)
{
    if (!tube->turn)
        tube->turn = ++model->turns;
    return tube;
}

void model_place(struct model *model, struct model_job *job, enum job_state state)
{
    job->state = state;
    job->turn = ++model->turns;
    job->holder = NULL;
    job->deadline = 0;
}

void model_place_after(struct model *model, struct model_job *job, nanos delay)
{
    model_place(model, job, delay > 0 ? JOB_DELAYED : JOB_READY);
    if (delay > 0)
        job->deadline = model->now + delay;
}

void model_delete(struct model *model, struct model_job *job)
{
    if (job->key && job->key_span > 0) {
        struct model_memo *memo = &model->remembered[model_index(model, job->tube)][job->key];
        model->is_undecided |= memo->since == model->now;
        *memo = (struct model_memo){job->id, model->now, model->now + job->key_span};
    }
    model_place(model, job, JOB_DETACHED);
    job->tube = NULL;
}

void model_show(struct model_client *client, const char *word, const struct model_job *job)
{
    buffer_printf(&client->expected, "%s %" PRIu64 " 1\r\n%c\r\n", word, job->id, job->body);
}

/* Intervals are half a percent long, to pay for reservations up to 5 ms late counting as on time.
 */
static void space_out(struct model *model, struct model_tube *tube, uint64_t rate)
{
    if (model->now > tube->next_reservation + 5 * MILLISECOND)
        tube->next_reservation = model->now;
    tube->next_reservation += (1005 * MILLISECOND + rate - 1) / rate;
}

void model_grant(struct model *model, struct model_client *client, struct model_job *job)
{
    model_place(model, job, JOB_RESERVED);
    job->holder = client;
    job->deadline = model->now + job->ttr * SECOND;
    job->counts.reserves++;
    if (job->tube->policy[POLICY_RATE])
        space_out(model, job->tube, job->tube->policy[POLICY_RATE]);
    client->wait_turn = 0;
    model_show(client, "RESERVED", job);
}

static void dead_letter(struct model *model, struct model_job *job)
{
    job->tube = job->tube->dead_letter;
    job->arrived = model->now;
    job->counts.attempts = 0;
    model_place(model, job, JOB_READY);
}

static nanos backoff(const struct model *model, const struct model_job *job)
{
    const uint64_t *policy = job->tube->policy;
    nanos limit = policy[POLICY_BACKOFF_MAX] ? policy[POLICY_BACKOFF_MAX] : 3600 * SECOND;
    uint32_t doublings = job->counts.attempts < 30 ? job->counts.attempts - 1 : 29;
    nanos least = earliest(policy[POLICY_BACKOFF] << doublings, limit);

    const struct job *real = engine_find_job(model->engine, job->id);
    nanos delay = real ? job_delay(real) : least; /* or else it is about to expire */
    require(delay >= least && delay <= least + least / 4);
    return delay;
}

void model_take_back(struct model *model, struct model_job *job, nanos delay)
{
    struct model_tube *tube = job->tube;
    uint64_t max_attempts = tube->policy[POLICY_MAX_ATTEMPTS];

    if (++job->counts.attempts < max_attempts || max_attempts == 0) {
        if (delay == 0 && tube->policy[POLICY_BACKOFF])
            delay = job->delay = backoff(model, job);
        model_place_after(model, job, delay);
        return;
    }
    tube->counts.exhausted++;
    if (tube->dead_letter) {
        dead_letter(model, job);
    } else {
        job->counts.buries++;
        model_place(model, job, JOB_BURIED);
    }
}

static nanos expiry_of(const struct model_job *job)
{
    bool is_queued = job->state == JOB_READY || job->state == JOB_DELAYED;
    nanos ttl = is_queued ? job->tube->policy[POLICY_TTL] : 0;
    return ttl > 0 ? job->arrived + ttl : NEVER;
}

static nanos margin_of(struct model *model, const struct model_client *client)
{
    const struct model_job *first = model_first_held(model, client);
    return first ? first->deadline - SECOND : NEVER;
}

static nanos next_in_tube(struct model *model, const struct model_tube *tube)
{
    nanos next = tube->pause > 0 ? tube->paused_until : NEVER;
    if (tube->next_reservation > model->now)
        next = earliest(next, tube->next_reservation);
    model_for_each_job (job, model) {
        if (job->tube == tube)
            next = earliest(
                next, earliest(expiry_of(job), job->state == JOB_DELAYED ? job->deadline : NEVER));
    }
    return next;
}

static nanos next_for_client(struct model *model, const struct model_client *client)
{
    const struct model_job *first = model_first_held(model, client);
    if (client->wait_turn)
        return earliest(client->wait_deadline, margin_of(model, client));
    return first ? first->deadline : NEVER;
}

nanos model_next_event(struct model *model, bool *is_a_tie)
{
    nanos next = NEVER;
    for (int i = 0; i < MODEL_TUBES + MODEL_CLIENTS; i++) {
        nanos time = i < MODEL_TUBES ? next_in_tube(model, &model->tubes[i])
                                     : next_for_client(model, &model->clients[i - MODEL_TUBES]);
        if (time <= next)
            *is_a_tie = time == next;
        next = earliest(next, time);
    }
    return next;
}

static void end_what_is_due(struct model *model)
{
    for (struct model_tube *tube = model->tubes; tube < model->tubes + MODEL_TUBES; tube++) {
        if (tube->paused_until <= model->now)
            tube->pause = tube->paused_until = 0;
    }
    model_for_each_job (job, model) {
        if (job->state == JOB_DELAYED && job->deadline <= model->now) {
            model_place(model, job, JOB_READY);
        } else if (job->state == JOB_RESERVED && job->deadline <= model->now) {
            job->counts.timeouts++;
            model_take_back(model, job, 0);
        }
    }
}

/* Returns whether any job expired. */
static bool expire(struct model *model)
{
    bool has_expired = false;
    model_for_each_job (job, model) {
        if (expiry_of(job) > model->now)
            continue;
        has_expired = true;
        job->tube->counts.expired++;
        (job->tube->dead_letter ? dead_letter : model_delete)(model, job);
    }
    return has_expired;
}

/* Sets a bit in `*tubes` for each tube that has a job for the client. */
static struct model_job *best_for(struct model *model, const struct model_client *client,
                                  unsigned *tubes)
{
    struct model_job *best = NULL;
    model_for_each_job (job, model) {
        if (job->state != JOB_READY || !client->watch_turns[model_index(model, job->tube)] ||
            job->tube->pause > 0 || model_is_limited(model, job->tube))
            continue;
        *tubes |= 1U << model_index(model, job->tube);
        best = better(best, job);
    }
    return best;
}

static bool serve_longest_waiter(struct model *model, bool has_expired)
{
    struct model_client *first = NULL;
    unsigned tubes = 0, candidates = 0;

    for (struct model_client *client = model->clients; client < model->clients + MODEL_CLIENTS;
         client++) {
        if (!client->wait_turn || !best_for(model, client, &tubes))
            continue;
        candidates++;
        if (!first || client->wait_turn < first->wait_turn)
            first = client;
    }
    model->is_undecided |= (candidates > 1) + (__builtin_popcount(tubes) > 1) + has_expired > 1;
    if (first)
        model_grant(model, first, best_for(model, first, &tubes));
    return first;
}

static void end_wait_if_due(struct model *model, struct model_client *client)
{
    if (!client->wait_turn || next_for_client(model, client) > model->now)
        return;
    bool is_soon = margin_of(model, client) <= model->now;
    buffer_add_string(&client->expected, is_soon ? "DEADLINE_SOON\r\n" : "TIMED_OUT\r\n");
    client->wait_turn = 0;
}

static bool is_needed(struct model *model, const struct model_tube *tube)
{
    bool needed = model_has_policy(tube) || model_count(model, tube, JOB_STATE_COUNT) > 0;
    for (int i = 0; i < MODEL_CLIENTS; i++)
        needed |= model->clients[i].used == tube ||
                  model->clients[i].watch_turns[model_index(model, tube)];
    for (int i = 0; i < MODEL_TUBES; i++)
        needed |= model->tubes[i].dead_letter == tube;
    return needed;
}

void model_settle(struct model *model)
{
    end_what_is_due(model);
    bool has_expired = expire(model);
    while (serve_longest_waiter(model, has_expired))
        continue;
    for (int i = 0; i < MODEL_CLIENTS; i++)
        end_wait_if_due(model, &model->clients[i]);
    for (int i = 1; i < MODEL_TUBES; i++) {
        if (!is_needed(model, &model->tubes[i]))
            model->tubes[i] = (struct model_tube){0};
    }
}
