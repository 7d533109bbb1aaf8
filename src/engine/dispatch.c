/* A waiting client has a watch in the `waiters` of each tube that it watches. A client with few
 * watches joins all those lists when it starts to wait, and leaves them when it stops. That would
 * be too slow with thousands, so a client with a watch index stays in the lists between waits. It
 * leaves a list only when it is served from that tube, or is found at the front while not waiting,
 * and its next wait rejoins only those. */
#include "dispatch.h"

#include "concurrency.h"
#include "lane.h"
#include "policy_failure.h"
#include "policy_limits.h"
#include "ready.h"
#include "tags.h"
#include "transition.h"
#include "watch_index.h"

enum {
    /* Looking at a watch takes a fraction of the time of handling a job. */
    WATCHES_PER_UNIT_OF_WORK = 8,
    /* Sending a waiter its reply takes many times as long. */
    WORK_PER_WAKING = 8,
    /* A batch stops once it has this much that the reply must copy. Larger bodies are pinned. */
    BATCH_BYTES = 1024 * 1024,
    COPIED_BODY_MAX = 4096,
};

nanos tube_opens_at(const struct engine *engine, const struct tube *tube)
{
    if (tube->paused_until > engine->now)
        return NEVER;
    return tube->policy ? policy_opens_at(tube) : 0;
}

struct offer tube_offer(const struct engine *engine, const struct tube *tube)
{
    return tube->lane ? lane_offer(engine, tube->lane)
                      : offer_of(ready_head(tube), tube_opens_at(engine, tube));
}

static void queue_for_dispatch(struct engine *engine, struct tube *tube)
{
    if (list_is_empty(&tube->dispatch_link))
        list_append(&engine->to_dispatch, &tube->dispatch_link);
}

static void tell_watchers(struct engine *engine, struct tube *tube)
{
    if (!list_is_empty(&tube->listeners))
        watch_index_notify(engine, tube);
    if (!list_is_empty(&tube->waiters))
        queue_for_dispatch(engine, tube);
}

void dispatch_spread_change(struct engine *engine, struct tube *tube)
{
    tell_watchers(engine, tube);
    if (!tube->lane)
        return;

    struct lanes *lanes = tube->lane->lanes;
    lane_update(engine, tube->lane);
    if (!list_is_empty(&lanes->blocked))
        queue_for_dispatch(engine, lanes->parent.tube);
    tell_watchers(engine, lanes->parent.tube);
}

static bool is_better(const struct engine *engine, struct offer a, struct offer b)
{
    if (!a.job || !b.job || latest(a.at, b.at) > engine->now)
        return a.at < b.at;
    return a.job->priority != b.job->priority ? a.job->priority < b.job->priority
                                              : a.job->id < b.job->id;
}

/* As watch_index_best, for any client. */
static inline bool find_best(struct engine *engine, struct client *client, uint64_t start,
                             struct offer *best, struct tube **from)
{
    if (client->index)
        return watch_index_best(engine, client, start, best, from);

    *best = offer_of(NULL, NEVER);
    list_for_each (link, &client->watches) {
        struct tube *tube = container_of(link, struct watch, client_link)->tube;
        struct offer offer = tube_offer(engine, tube);
        if (is_better(engine, offer, *best)) {
            *best = offer;
            *from = tube;
        }
    }
    engine->work += client->watch_count / WATCHES_PER_UNIT_OF_WORK;
    return engine_has_time(engine, start);
}

enum result dispatch_grant(struct engine *engine, struct client *client, struct job *job)
{
    struct tube *tube = job->tube;
    struct target to = target_in_state(job, CAUSE_RESERVED, JOB_RESERVED);
    to.deadline = engine->now + job->ttr * SECOND;
    to.holder = client;
    if (!transition_prepare(engine, job, &to))
        return RESULT_NO_ROOM;

    if (tube->lane)
        scheduler_start_job(&tube->lane->lanes->scheduler, &tube->lane->share);
    if (tube->policy || tube->lane)
        policy_use_turn(engine, tube);
    transition_apply(engine, job, &to);
    ready_prefetch(engine, job);
    return RESULT_OK;
}

void dispatch_end_turn(struct engine *engine, const struct job *job)
{
    struct lane *lane = job->tube->lane;
    nanos duration = elapsed(job_since(job), engine->now);

    if (lane) {
        lane->time_worked += duration;
        scheduler_end_job(&lane->lanes->scheduler, &lane->share, duration);
    }
    if (job_holder(job)->index)
        watch_index_end_job(job_holder(job), job->tube, duration);
}

/* Parks or expires a job that was offered but may not run. True if it did. A job past
 * its ttl is never handed out, even if its tube's timer has not got to it yet. */
static bool set_aside(struct engine *engine, struct job *job)
{
    struct concurrency_queue *queue = tags_queue(job);

    if (queue && concurrency_is_at_limit(queue->key)) {
        concurrency_update(engine, queue);
        return true;
    }
    return job->tube->policy && policy_expire_if_old(engine, job);
}

static enum result take_one(struct engine *engine, struct client *client, struct job **job,
                            nanos *next_chance)
{
    uint64_t start = engine->work;
    struct offer offer;
    struct tube *from = NULL;

    do {
        if (!find_best(engine, client, start, &offer, &from))
            return RESULT_PENDING;
        if (!offer_is_due(engine, offer)) {
            *next_chance = earliest(offer.at, concurrency_next_waking(engine));
            return RESULT_NOT_FOUND;
        }
    } while (set_aside(engine, offer.job));

    enum result result = dispatch_grant(engine, client, *job = offer.job);
    if (result == RESULT_OK && client->index)
        watch_index_start_job(client, from);
    return result;
}

enum result dispatch_take(struct engine *engine, struct client *client, struct job_batch *batch,
                          nanos *next_chance)
{
    size_t wanted = batch->count, bytes = 0;
    uint64_t start = engine->work;
    enum result result = RESULT_OK;

    batch->count = 0;
    while (batch->count < wanted && bytes < BATCH_BYTES &&
           engine->work - start < ENGINE_SLICE + 4 * wanted &&
           (result = take_one(engine, client, &batch->jobs[batch->count], next_chance)) ==
               RESULT_OK) {
        uint32_t size = batch->jobs[batch->count++]->size;
        bytes += size < COPIED_BODY_MAX ? size : 0;
    }
    return batch->count > 0 ? RESULT_OK : result;
}

void dispatch_start_waiting(struct engine *engine, struct client *client)
{
    uint64_t count = 0;

    if (client->index) {
        for (struct list *link; (link = list_pop(&client->index->out_of_line)); count++)
            list_append(&container_of(link, struct watch, waiter_link)->tube->waiters, link);
        engine->indexed_waiter_count++;
    } else {
        list_for_each (link, &client->watches) {
            struct watch *watch = container_of(link, struct watch, client_link);
            list_append(&watch->tube->waiters, &watch->waiter_link);
            watch->tube->waiter_count++;
        }
    }
    client->is_waiting = true;
    engine->waiter_count++;
    engine->work += count / WATCHES_PER_UNIT_OF_WORK;
}

void dispatch_stop_waiting(struct engine *engine, struct client *client)
{
    if (client->index) {
        engine->indexed_waiter_count--;
    } else {
        list_for_each (link, &client->watches) {
            struct watch *watch = container_of(link, struct watch, client_link);
            list_remove(&watch->waiter_link);
            watch->tube->waiter_count--;
        }
    }
    client->is_waiting = client->must_retry = false;
    engine->waiter_count--;
    engine->work += WORK_PER_WAKING;
}

uint32_t tube_waiter_count(const struct engine *engine, const struct tube *tube)
{
    uint32_t count = 0;

    if (engine->indexed_waiter_count == 0)
        return tube->waiter_count;
    list_for_each (link, &tube->waiters)
        count += container_of(link, struct watch, waiter_link)->client->is_waiting;
    return count;
}

static void leave_line(struct watch *watch)
{
    list_remove(&watch->waiter_link);
    list_append(&watch->client->index->out_of_line, &watch->waiter_link);
}

/* NULL if no client is waiting. */
static struct watch *first_waiter(const struct tube *tube)
{
    while (!list_is_empty(&tube->waiters)) {
        struct watch *watch = container_of(tube->waiters.next, struct watch, waiter_link);
        if (watch->client->is_waiting)
            return watch;
        leave_line(watch);
    }
    return NULL;
}

/* The first waiter, unless it would take a job that another has waited longer for. */
static struct watch *next_in_turn(struct engine *engine, struct watch *watch)
{
    struct offer offer;
    struct tube *from = NULL;

    while (!list_is_empty(&engine->to_dispatch) && !watch->client->index &&
           find_best(engine, watch->client, engine->work, &offer, &from) && from &&
           first_waiter(from)->client != watch->client)
        watch = first_waiter(from);
    return watch;
}

enum result dispatch_serve(struct engine *engine, struct client *client, nanos *next_chance)
{
    struct job *jobs[CLIENT_MAX_BATCH];
    struct job_batch batch = {jobs, client->batch_size};

    enum result result = dispatch_take(engine, client, &batch, next_chance);
    if (result != RESULT_NOT_FOUND && result != RESULT_PENDING) {
        dispatch_stop_waiting(engine, client);
        engine->events->reserve_ended(client->owner, result, batch);
    }
    return result;
}

/* False once there is nothing more to do for the tube. */
static bool serve_one(struct engine *engine, struct tube *tube)
{
    struct watch *watch =
        offer_is_due(engine, tube_offer(engine, tube)) ? first_waiter(tube) : NULL;
    nanos next_chance;

    if (watch) {
        watch = next_in_turn(engine, watch);
        if (dispatch_serve(engine, watch->client, &next_chance) == RESULT_OK && watch->entry)
            leave_line(watch);
        return true;
    }

    /* One at a time, since the first may use up what the parent allows. */
    struct tube *lane = lane_unblock_one(engine, tube);
    if (lane) {
        tell_watchers(engine, lane);
        queue_for_dispatch(engine, tube);
    }
    return false;
}

void engine_dispatch_slice(struct engine *engine)
{
    uint64_t start = engine->work;

    while (!list_is_empty(&engine->to_dispatch) && engine_has_time(engine, start)) {
        struct tube *tube =
            tube_hold(container_of(list_pop(&engine->to_dispatch), struct tube, dispatch_link));
        engine->work++;
        while (serve_one(engine, tube)) {
            if (!engine_has_time(engine, start)) {
                queue_for_dispatch(engine, tube);
                break;
            }
        }
        tube_release(engine, tube);
    }
}
