#include "policy_rules.h"

#include "history.h"
#include "policy_index.h"
#include "policy_settings.h"

#define DEFAULT_BACKOFF_MAX (3600 * SECOND)

/* Timers fire a little late, and at a high rate that would lose most of each interval. So a
 * reservation this late still counts as on time, and the intervals are stretched to pay for it. */
#define RATE_SLACK (5 * MILLISECOND)

const struct job *policy_find_twin(const struct engine *engine, const struct job *job)
{
    if (!job->tube->policy->values[POLICY_UNIQUE])
        return NULL;
    return policy_index_find(engine, job->tube, job_body(job));
}

bool policy_admits(struct tube *tube)
{
    uint64_t limit = tube->policy->values[POLICY_MAX_JOBS];
    bool is_full = limit > 0 && tube_job_count(tube) >= limit;
    tube->policy->counts.refused += is_full;
    return !is_full;
}

bool policy_allows_reservation(const struct engine *engine, const struct tube *tube)
{
    uint64_t limit = tube->policy->values[POLICY_MAX_RESERVED];
    return (limit == 0 || tube->counts.in_state[JOB_RESERVED] < limit) &&
           tube->policy->next_reservation <= engine->now;
}

void policy_note_reservation(struct engine *engine, struct tube *tube)
{
    struct policy *policy = tube->policy;
    uint64_t rate = policy->values[POLICY_RATE];
    if (rate == 0)
        return;

    /* An idle tube saves nothing up, unless the rate is finer than a timer can tell. */
    nanos interval = (SECOND + RATE_SLACK + rate - 1) / rate;
    nanos credit = engine->now - policy->next_reservation;
    if (credit > RATE_SLACK)
        credit = interval < MILLISECOND ? RATE_SLACK : 0;
    policy->next_reservation = engine->now - credit + interval;
    if (policy->next_reservation > engine->now)
        timer_fire_by(engine, &tube->timer, policy->next_reservation);
}

/* Prepares the job to be ready in the dead-letter tube, or failing that to be buried here. */
static struct place give_up(struct engine *engine, struct job *job, uint32_t priority)
{
    struct place to = {.tube = job->tube->policy->dead_letter, .priority = priority};

    if (to.tube && transition_prepare(engine, job, &to)) {
        to.state = JOB_READY;
        job->history->counts.attempts = 0;
        job->history->arrived = job->history->since = engine->now;
    } else {
        to.tube = job->tube;
        to.state = JOB_BURIED;
        job->history->counts.buries++;
    }
    return to;
}

static nanos backoff_delay(const struct engine *engine, const struct job *job)
{
    const uint64_t *values = job->tube->policy->values;
    nanos limit = values[POLICY_BACKOFF_MAX] ? values[POLICY_BACKOFF_MAX] : DEFAULT_BACKOFF_MAX;

    nanos delay = values[POLICY_BACKOFF];
    for (uint32_t attempt = 1; attempt < job->history->counts.attempts && delay < limit; attempt++)
        delay *= 2;
    delay = earliest(delay, limit);

    uint64_t salt[] = {job->id, job->history->counts.reserves};
    uint64_t random = table_hash((struct text){(const char *)salt, sizeof salt}, engine->seed);
    return delay + random % (delay / 4 / MILLISECOND + 1) * MILLISECOND;
}

struct place policy_reroute(struct engine *engine, struct job *job, struct place to)
{
    struct policy *policy = job->tube->policy;
    uint64_t max_attempts = policy->values[POLICY_MAX_ATTEMPTS];

    if (max_attempts > 0 && job->history->counts.attempts >= max_attempts) {
        policy->counts.exhausted++;
        return give_up(engine, job, to.priority);
    }
    if (policy->values[POLICY_BACKOFF] && to.state == JOB_READY) {
        nanos delay = backoff_delay(engine, job);
        struct place later = place_after(engine, job, delay);
        later.priority = to.priority;
        if (transition_prepare(engine, job, &later)) {
            job->history->delay = delay;
            return later;
        }
    }
    return to;
}

static nanos expiry_of(const struct job *job)
{
    nanos ttl = job->tube->policy->values[POLICY_TTL];
    return ttl > 0 ? job_arrived(job) + ttl : NEVER;
}

bool policy_is_old(const struct engine *engine, const struct job *job)
{
    return expiry_of(job) <= engine->now;
}

bool policy_expire_if_old(struct engine *engine, struct job *job)
{
    struct policy *policy = job->tube->policy;

    if (!policy_is_old(engine, job) || (policy->dead_letter && !history_ensure(engine, job)))
        return false;
    policy->counts.expired++;
    if (policy->dead_letter) {
        struct place to = give_up(engine, job, job->priority);
        transition_apply(engine, job, &to);
    } else {
        transition_remove(engine, job);
    }
    return true;
}

void policy_tick(struct engine *engine, struct tube *tube)
{
    struct job *oldest = policy_index_oldest(tube);
    uint64_t start = engine->work;
    while (oldest && engine_has_time(engine, start) && policy_expire_if_old(engine, oldest))
        oldest = policy_index_oldest(tube);

    if (oldest)
        timer_fire_by(engine, &tube->timer, expiry_of(oldest));
    if (tube->policy->next_reservation > engine->now)
        timer_fire_by(engine, &tube->timer, tube->policy->next_reservation);
    policy_retire_if_empty(engine, tube);
}
