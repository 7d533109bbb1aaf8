#include "policy_failure.h"

#include "group_table.h"
#include "history.h"
#include "policy_index.h"
#include "policy_limits.h"

#define DEFAULT_BACKOFF_MAX (3600 * SECOND)

static void report(const struct engine *engine, const struct job *job, enum cause cause,
                   const struct tube *to)
{
    if (engine->on_dead_letter)
        engine->on_dead_letter(engine->dead_letter_context, (struct dead_letter){job, cause, to});
}

/* `to` is the target in the dead-letter tube. */
static bool prepare_dead_letter(struct engine *engine, struct job *job, struct target *to)
{
    if (!history_ensure_extras(engine, job) ||
        (job_origin(job).length == 0 &&
         !(to->origin = symbol_acquire(&engine->symbols, tube_name(job->tube)))))
        return false;
    if (transition_prepare(engine, job, to))
        return true;
    symbol_release(&engine->symbols, to->origin);
    return false;
}

/* Makes the job ready in the dead-letter tube, or failing that buries it. It has a history. */
static void give_up(struct engine *engine, struct job *job, struct target failed)
{
    const struct symbol *name = job->tube->policy->dead_letter;
    struct tube *tube = name && memory_has_margin(engine->memory, policy_index_cost())
                            ? tube_acquire(engine, symbol_text(name))
                            : NULL;
    struct target to = failed;

    to.tube = tube;
    to.state = JOB_READY;
    if (!tube || tube == job->tube || !prepare_dead_letter(engine, job, &to)) {
        to = failed;
        to.state = JOB_BURIED;
    }
    report(engine, job, to.cause, to.tube);
    transition_apply(engine, job, &to);
    if (tube)
        tube_release(engine, tube);
}

/* `attempts` counts the one that is ending. */
static nanos backoff_delay(const struct engine *engine, const struct job *job, uint64_t attempts)
{
    const uint64_t *values = job->tube->policy->settings.values;
    nanos limit = values[POLICY_BACKOFF_MAX] ? values[POLICY_BACKOFF_MAX] : DEFAULT_BACKOFF_MAX;

    nanos delay = values[POLICY_BACKOFF];
    for (uint64_t attempt = 1; attempt < attempts && delay < limit; attempt++)
        delay *= 2;
    delay = earliest(delay, limit);

    uint64_t random = table_hash_pair(job->id, job_count(job, JOB_RESERVES), engine->seed);
    return delay + random % (delay / 4 / MILLISECOND + 1) * MILLISECOND;
}

static bool reaches(uint64_t count, uint64_t limit)
{
    return limit > 0 && count >= limit;
}

void policy_take_back(struct engine *engine, struct job *job, struct target to)
{
    const uint64_t *values = job->tube->policy->settings.values;
    uint64_t attempts = (uint64_t)job_count(job, JOB_ATTEMPTS) + 1;
    uint64_t crashes = to.cause == CAUSE_RELEASED ? 0 : (uint64_t)job_count(job, JOB_CRASHES) + 1;

    if (reaches(attempts, values[POLICY_MAX_ATTEMPTS]) ||
        reaches(crashes, values[POLICY_MAX_CRASHES])) {
        policy_count(job->tube, POLICY_EXHAUSTED);
        give_up(engine, job, to);
        return;
    }
    if (values[POLICY_BACKOFF] && to.state == JOB_READY) {
        struct target later = to;
        later.state = JOB_DELAYED;
        later.delay = backoff_delay(engine, job, attempts);
        later.deadline = engine->now + later.delay;
        if (transition_prepare(engine, job, &later))
            to = later;
    }
    transition_apply(engine, job, &to);
}

static nanos expiry_of(const struct job *job)
{
    nanos ttl = job->tube->policy->settings.values[POLICY_TTL];
    return ttl > 0 && job_ttl_start(job) != NEVER ? job_ttl_start(job) + ttl : NEVER;
}

bool policy_expire_if_old(struct engine *engine, struct job *job)
{
    if (expiry_of(job) > engine->now)
        return false;

    /* Jobs that wait for its group must be buried first. If the disk has no room for that, this job
     * is buried instead of deleted. */
    enum result deleting =
        job->tube->policy->dead_letter ? RESULT_REFUSED : group_fail(engine, job);
    if (deleting == RESULT_PENDING)
        return true;
    if (deleting != RESULT_OK && !history_ensure(engine, job))
        return false;

    policy_count(job->tube, POLICY_EXPIRED);
    if (deleting == RESULT_OK) {
        report(engine, job, CAUSE_EXPIRED, NULL);
        transition_remove(engine, job);
    } else {
        give_up(engine, job, target_in_state(job, CAUSE_EXPIRED, JOB_BURIED));
    }
    return true;
}

void policy_expire_some(struct engine *engine, struct tube *tube)
{
    struct job *oldest = policy_index_oldest(tube);
    uint64_t start = engine->work;

    while (oldest && engine_has_time(engine, start) && policy_expire_if_old(engine, oldest))
        oldest = policy_index_oldest(tube);
    if (oldest)
        timer_fire_by(engine, &tube->timer, expiry_of(oldest));
}
