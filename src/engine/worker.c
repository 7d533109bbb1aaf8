/* Reservations: how they begin, and each way in which they end. */
#include "worker.h"

#include "concurrency.h"
#include "dispatch.h"
#include "engine/lanes.h"
#include "group_table.h"
#include "offer.h"
#include "policy_failure.h"
#include "policy_limits.h"
#include "tags.h"
#include "transition.h"

/* For this long before a TTR runs out, the holder is not made to wait. */
#define SAFETY_MARGIN SECOND

/* Workers that poll sleep for seconds on TIMED_OUT, and would miss most of their turns under a
 * rate. So a turn that comes within this long of a reserve is waited for, whatever its timeout. */
#define TURN_GRACE SECOND
/* While a worker waits for such a turn, this is how often it checks that one is still coming. */
#define TURN_CHECK_INTERVAL (20 * MILLISECOND)

static nanos margin_start(const struct client *client)
{
    return client->held.count > 0 ? heap_top_key(&client->held) - SAFETY_MARGIN : NEVER;
}

static void count_as_worker(struct engine *engine, struct client *client)
{
    char address[JOB_MAX_ADDRESS + 1];

    if (client->is_worker)
        return;
    client->is_worker = true;
    engine->worker_count++;
    list_for_each (link, &client->watches)
        container_of(link, struct watch, client_link)->tube->worker_count++;

    /* Now, because a connection that has been reset no longer knows its peer. */
    engine->events->describe(client->owner, address);
    if (address[0] && memory_has_margin(engine->memory, 0))
        client->address = symbol_acquire(&engine->symbols, text_of(address));
}

/* After dispatch_take has found no job: sets the timer and returns RESULT_PENDING if the client is
 * to wait on, or else says why not. */
static enum result plan_wait(struct engine *engine, struct client *client, enum result result,
                             nanos next_chance)
{
    nanos now = engine->now, margin = margin_start(client), end = client->wait_deadline;

    if (result == RESULT_PENDING) {
        client->must_retry = true;
        timer_fire_by(engine, &client->timer, now);
        return RESULT_PENDING;
    }
    if (client->grace_ms > 0 && end <= now) {
        nanos grace_end = end + client->grace_ms * MILLISECOND;
        /* Just after the tube's own timer, which gives the turn to whoever has waited longest. */
        if (next_chance <= grace_end)
            end = earliest(latest(next_chance + 1, now + TURN_CHECK_INTERVAL), grace_end);
    }
    if (earliest(end, margin) <= now)
        return margin <= now && (!client->is_waiting || margin <= end) ? RESULT_DEADLINE_SOON
                                                                       : RESULT_TIMED_OUT;
    client->must_retry = false;
    timer_fire_by(engine, &client->timer, earliest(end, margin));
    return RESULT_PENDING;
}

enum result client_reserve(struct engine *engine, struct client *client, nanos timeout,
                           struct job_batch *batch)
{
    size_t wanted = batch->count;
    nanos next_chance = NEVER;

    count_as_worker(engine, client);
    enum result result = dispatch_take(engine, client, batch, &next_chance);
    if (result != RESULT_NOT_FOUND && result != RESULT_PENDING)
        return result;

    client->batch_size = wanted;
    client->wait_deadline = timeout == NEVER ? NEVER : engine->now + timeout;
    client->grace_ms = elapsed(timeout, TURN_GRACE - 1) / MILLISECOND;
    result = plan_wait(engine, client, result, next_chance);
    if (result == RESULT_PENDING)
        dispatch_start_waiting(engine, client);
    return result;
}

static void end_wait(struct engine *engine, struct client *client, enum result result)
{
    dispatch_stop_waiting(engine, client);
    engine->events->reserve_ended(client->owner, result, (struct job_batch){0});
}

void client_stop_waiting(struct engine *engine, struct client *client)
{
    if (client->is_waiting)
        end_wait(engine, client, RESULT_TIMED_OUT);
}

static void go_on_waiting(struct engine *engine, struct client *client)
{
    enum result result = RESULT_NOT_FOUND;
    nanos next_chance = NEVER;

    if (client->must_retry || (client->grace_ms > 0 && client->wait_deadline <= engine->now))
        result = dispatch_serve(engine, client, &next_chance);
    if (client->is_waiting &&
        (result = plan_wait(engine, client, result, next_chance)) != RESULT_PENDING)
        end_wait(engine, client, result);
}

static bool limits_allow(const struct engine *engine, const struct job *job)
{
    for (const struct tube *tube = job->tube; tube; tube = lanes_parent(tube)) {
        if (tube->policy && policy_opens_at(tube) > engine->now)
            return false;
    }
    return !tags_waits_for_group(job) &&
           !(tags_queue(job) && concurrency_is_at_limit(tags_queue(job)->key));
}

static enum result renew(struct engine *engine, struct client *client, struct job *job)
{
    if (!transition_renew(engine, job, client, engine->now + job->ttr * SECOND))
        return RESULT_NO_ROOM;
    count_as_worker(engine, client);
    return RESULT_OK;
}

enum result client_reserve_job(struct engine *engine, struct client *client, uint64_t id,
                               struct job **job)
{
    *job = engine_find_job(engine, id);
    if (*job && job_holder(*job) == engine->unclaimed)
        return renew(engine, client, *job);
    if (!*job || (*job)->state == JOB_RESERVED || !limits_allow(engine, *job))
        return RESULT_NOT_FOUND;
    count_as_worker(engine, client);
    return dispatch_grant(engine, client, *job);
}

/* Ends a reservation that did not finish the job. `to` is prepared. */
static void take_back(struct engine *engine, struct job *job, struct target to)
{
    if (job->tube->policy)
        policy_take_back(engine, job, to);
    else
        transition_apply(engine, job, &to);
}

void worker_abandon(struct engine *engine, struct job *job)
{
    if (job_holder(job)->leaves_jobs) {
        nanos until = engine->unclaimed->wait_deadline = engine->now + UNCLAIMED_TIME;
        if (transition_renew(engine, job, engine->unclaimed, earliest(job_deadline(job), until)))
            return;
    }
    take_back(engine, job, target_in_state(job, CAUSE_DISCONNECT, JOB_READY));
}

static void time_out(struct engine *engine, struct job *job)
{
    if (job_holder(job) == engine->unclaimed) {
        /* The server's stop cut it short, which is no fault of the job's. */
        struct target to = target_in_state(job, CAUSE_UNCLAIMED, JOB_READY);
        transition_apply(engine, job, &to);
        return;
    }
    engine->total_timeouts++;
    take_back(engine, job, target_in_state(job, CAUSE_TIMEOUT, JOB_READY));
}

/* NULL if the client holds none. */
static struct job *soonest_held(const struct client *client)
{
    return client->held.count > 0 ? container_of(heap_top(&client->held), struct job, node) : NULL;
}

void worker_tick(struct engine *engine, struct client *client)
{
    if (client->is_waiting)
        go_on_waiting(engine, client);

    uint64_t start = engine->work;
    struct job *job;
    while ((job = soonest_held(client)) && job_deadline(job) <= engine->now &&
           engine_has_time(engine, start))
        time_out(engine, job);
    if (job)
        timer_fire_by(engine, &client->timer, job_deadline(job));
}

/* NULL if there is no such job, or another client holds it. */
static struct job *find_available(const struct engine *engine, const struct client *client,
                                  uint64_t id)
{
    struct job *job = engine_find_job(engine, id);
    const struct client *holder = job ? job_holder(job) : NULL;
    return !holder || holder == client || holder == engine->unclaimed ? job : NULL;
}

static struct job *find_held(const struct engine *engine, const struct client *client, uint64_t id)
{
    struct job *job = find_available(engine, client, id);
    return job && job->state == JOB_RESERVED ? job : NULL;
}

size_t client_delete(struct engine *engine, struct client *client, const uint64_t *ids,
                     size_t count)
{
    bool had_backlog = !list_is_empty(&engine->done_groups);
    size_t deleted = 0;

    for (size_t i = 0; i < count; i++) {
        struct job *job = find_available(engine, client, ids[i]);
        if (!job)
            continue;
        job->tube->totals.deletes++;
        if (job->tube->lane && lanes_parent(job->tube))
            lanes_parent(job->tube)->totals.deletes++;
        transition_remove(engine, job);
        deleted++;
    }
    engine->total_deletes += deleted;
    /* The jobs that waited for these are ready by the reply, up to a slice of them. A backlog is
     * left to the groups' timer, or every deletion would take a slice. */
    if (!had_backlog && !list_is_empty(&engine->done_groups))
        group_free_waiters(engine);
    return deleted;
}

enum result client_release(struct engine *engine, struct client *client, uint64_t id,
                           uint32_t priority, nanos delay)
{
    struct job *job = find_held(engine, client, id);
    if (!job)
        return RESULT_NOT_FOUND;
    struct target to = target_at(engine, job, CAUSE_RELEASED, engine->now + delay);
    to.priority = priority;
    to.delay = delay;
    if (!transition_may_store(engine) || !transition_prepare(engine, job, &to))
        return RESULT_NO_ROOM;
    take_back(engine, job, to);
    return RESULT_OK;
}

enum result client_bury(struct engine *engine, struct client *client, uint64_t id,
                        uint32_t priority)
{
    struct job *job = find_held(engine, client, id);
    if (!job)
        return RESULT_NOT_FOUND;
    if (!transition_may_store(engine))
        return RESULT_NO_ROOM;
    struct target to = target_in_state(job, CAUSE_BURIED, JOB_BURIED);
    to.priority = priority;
    transition_apply(engine, job, &to);
    return RESULT_OK;
}

enum result client_touch(struct engine *engine, struct client *client, uint64_t id)
{
    struct job *job = find_held(engine, client, id);
    return job ? renew(engine, client, job) : RESULT_NOT_FOUND;
}

enum result client_annotate(struct engine *engine, struct client *client, uint64_t id,
                            struct text note)
{
    struct job *job = find_available(engine, client, id);
    struct journal *journal = engine->journal;

    if (!job)
        return RESULT_NOT_FOUND;
    bool has_room = (note.length <= job_note(job).length ||
                     memory_has_room(engine->memory, note.length + ENGINE_HEADROOM)) &&
                    (!journal || journal->has_room(journal, 1, note.length));
    return has_room && transition_annotate(engine, job, note) ? RESULT_OK : RESULT_NO_ROOM;
}
