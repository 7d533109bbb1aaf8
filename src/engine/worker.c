/* Reservations: how they begin, and each way in which they end. */
#include "worker.h"

#include "offers.h"
#include "policy_rules.h"
#include "transition.h"

/* For this long before a TTR runs out, the holder is not made to wait. */
#define SAFETY_MARGIN SECOND

static nanos margin_start(const struct client *client)
{
    return client->held.count > 0 ? heap_top_key(&client->held) - SAFETY_MARGIN : NEVER;
}

static void count_as_worker(struct engine *engine, struct client *client)
{
    engine->worker_count += !client->is_worker;
    client->is_worker = true;
}

static enum result wait_for_job(struct engine *engine, struct client *client, nanos timeout)
{
    if (margin_start(client) <= engine->now)
        return RESULT_DEADLINE_SOON;
    if (timeout == 0)
        return RESULT_TIMED_OUT;

    client->wait_deadline = timeout == NEVER ? NEVER : engine->now + timeout;
    timer_fire_by(engine, &client->timer, earliest(client->wait_deadline, margin_start(client)));
    offers_start_waiting(engine, client);
    return RESULT_PENDING;
}

enum result client_reserve(struct engine *engine, struct client *client, nanos timeout,
                           struct job **job)
{
    count_as_worker(engine, client);
    enum result result = offers_take(engine, client, job);
    if (result == RESULT_NOT_FOUND)
        result = wait_for_job(engine, client, timeout);
    offers_dispatch(engine);
    return result;
}

static void end_wait(struct engine *engine, struct client *client, enum result result)
{
    offers_stop_waiting(engine, client);
    engine->events->reserve_ended(client->owner, result, NULL);
}

void client_stop_waiting(struct engine *engine, struct client *client)
{
    if (client->is_waiting)
        end_wait(engine, client, RESULT_TIMED_OUT);
}

enum result client_reserve_job(struct engine *engine, struct client *client, uint64_t id,
                               struct job **job)
{
    *job = engine_find_job(engine, id);
    if (!*job || (*job)->state == JOB_RESERVED ||
        ((*job)->tube->policy && !policy_allows_reservation(engine, (*job)->tube)))
        return RESULT_NOT_FOUND;
    count_as_worker(engine, client);
    return offers_grant(engine, client, *job);
}

/* Ends a reservation that did not finish the job. `to` is prepared. */
static void take_back(struct engine *engine, struct job *job, struct place to)
{
    job->history->counts.attempts++;
    if (job->tube->policy)
        to = policy_reroute(engine, job, to);
    transition_apply(engine, job, &to);
}

void worker_abandon(struct engine *engine, struct job *job)
{
    take_back(engine, job, place_in_state(job, JOB_READY));
}

void worker_tick(struct engine *engine, struct client *client)
{
    if (client->is_waiting) {
        nanos margin = margin_start(client);
        nanos end = earliest(client->wait_deadline, margin);
        if (end <= engine->now)
            end_wait(engine, client, end == margin ? RESULT_DEADLINE_SOON : RESULT_TIMED_OUT);
        else
            timer_fire_by(engine, &client->timer, end);
    }

    uint64_t start = engine->work;
    while (heap_top_key(&client->held) <= engine->now && engine_has_time(engine, start)) {
        struct job *job = container_of(heap_top(&client->held), struct job, node);
        job->history->counts.timeouts++;
        engine->total_timeouts++;
        worker_abandon(engine, job);
    }
    timer_fire_by(engine, &client->timer, heap_top_key(&client->held));
}

static struct job *find_held(const struct engine *engine, const struct client *client, uint64_t id)
{
    struct job *job = engine_find_job(engine, id);
    return job && job_holder(job) == client ? job : NULL;
}

enum result client_delete(struct engine *engine, struct client *client, uint64_t id)
{
    struct job *job = engine_find_job(engine, id);
    if (!job || (job->state == JOB_RESERVED && job_holder(job) != client))
        return RESULT_NOT_FOUND;
    job->tube->total_deletes++;
    transition_remove(engine, job);
    offers_dispatch(engine);
    return RESULT_OK;
}

enum result client_release(struct engine *engine, struct client *client, uint64_t id,
                           uint32_t priority, nanos delay)
{
    struct job *job = find_held(engine, client, id);
    if (!job)
        return RESULT_NOT_FOUND;
    struct place to = place_after(engine, job, delay);
    to.priority = priority;
    if (!transition_may_store(engine, NULL) || !transition_prepare(engine, job, &to))
        return RESULT_NO_ROOM;

    job->history->delay = delay;
    job->history->counts.releases++;
    take_back(engine, job, to);
    offers_dispatch(engine);
    return RESULT_OK;
}

enum result client_bury(struct engine *engine, struct client *client, uint64_t id,
                        uint32_t priority)
{
    struct job *job = find_held(engine, client, id);
    if (!job)
        return RESULT_NOT_FOUND;
    if (!transition_may_store(engine, NULL))
        return RESULT_NO_ROOM;

    struct place to = place_in_state(job, JOB_BURIED);
    to.priority = priority;
    job->history->counts.buries++;
    job->history->counts.attempts++;
    transition_apply(engine, job, &to);
    offers_dispatch(engine);
    return RESULT_OK;
}

enum result client_touch(struct engine *engine, struct client *client, uint64_t id)
{
    struct job *job = find_held(engine, client, id);
    if (!job)
        return RESULT_NOT_FOUND;
    transition_touch(engine, job);
    return RESULT_OK;
}
