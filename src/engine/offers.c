#include "offers.h"

#include "policy_rules.h"
#include "transition.h"

enum {
    /* Looking at a watch takes a fraction of the time of handling a job. */
    WATCHES_PER_UNIT_OF_WORK = 8,
    /* Sending a waiter its reply takes many times as long. */
    WORK_PER_WAKING = 8,
};

static bool can_offer(const struct engine *engine, const struct tube *tube)
{
    return tube->ready.count > 0 && tube->paused_until <= engine->now &&
           (!tube->policy || policy_allows_reservation(engine, tube));
}

static bool goes_before(const struct job *a, const struct job *b)
{
    return a->priority != b->priority ? a->priority < b->priority : a->id < b->id;
}

static struct job *best_job(struct engine *engine, const struct client *client, bool skips_old)
{
    struct job *best = NULL;
    list_for_each (link, &client->watches) {
        const struct tube *tube = container_of(link, struct watch, client_link)->tube;
        if (!can_offer(engine, tube))
            continue;
        struct job *job = container_of(heap_top(&tube->ready), struct job, node);
        if ((!best || goes_before(job, best)) &&
            !(skips_old && tube->policy && policy_is_old(engine, job)))
            best = job;
    }
    engine->work += client->watch_count / WATCHES_PER_UNIT_OF_WORK;
    return best;
}

/* In a long queue the next job is far from any cache, and it is one of these three. */
static void prefetch_next_jobs(const struct heap *ready)
{
    for (size_t i = 0; i < 3 && i < ready->count; i++) {
        const char *job = (const char *)container_of(ready->entries[i].node, struct job, node);
        for (size_t offset = 0; offset < 256; offset += 64)
            __builtin_prefetch(job + offset);
    }
}

enum result offers_grant(struct engine *engine, struct client *client, struct job *job)
{
    struct place to = place_in_state(job, JOB_RESERVED);
    to.deadline = engine->now + job->ttr * SECOND;
    to.holder = client;
    if (!transition_prepare(engine, job, &to))
        return RESULT_NO_ROOM;

    job->history->counts.reserves++;
    transition_apply(engine, job, &to);
    prefetch_next_jobs(&to.tube->ready);
    if (job->tube->policy)
        policy_note_reservation(engine, job->tube);
    return RESULT_OK;
}

enum result offers_take(struct engine *engine, struct client *client, struct job **job)
{
    /* A job past its ttl is never handed out, even if its tube's timer has not got to it yet. After
     * a slice of them, the rest are left to that timer. */
    uint64_t start = engine->work;
    while ((*job = best_job(engine, client, !engine_has_time(engine, start)))) {
        if (!(*job)->tube->policy || !policy_expire_if_old(engine, *job))
            return offers_grant(engine, client, *job);
    }
    return RESULT_NOT_FOUND;
}

void offers_start_waiting(struct engine *engine, struct client *client)
{
    list_for_each (link, &client->watches) {
        struct watch *watch = container_of(link, struct watch, client_link);
        list_append(&watch->tube->waiters, &watch->waiter_link);
        watch->tube->waiter_count++;
    }
    client->is_waiting = true;
    engine->waiter_count++;
}

void offers_stop_waiting(struct engine *engine, struct client *client)
{
    list_for_each (link, &client->watches) {
        struct watch *watch = container_of(link, struct watch, client_link);
        list_remove(&watch->waiter_link);
        watch->tube->waiter_count--;
    }
    client->is_waiting = false;
    engine->waiter_count--;
    engine->work += WORK_PER_WAKING + client->watch_count / WATCHES_PER_UNIT_OF_WORK;
}

static struct client *first_waiter(const struct tube *tube)
{
    return container_of(tube->waiters.next, struct watch, waiter_link)->client;
}

/* The tube's first waiter, unless it would take a job that another has waited longer for. */
static struct client *next_in_turn(struct engine *engine, const struct tube *tube)
{
    struct client *client = first_waiter(tube);
    if (list_is_empty(&engine->offers))
        return client;
    for (struct client *earlier;
         (earlier = first_waiter(best_job(engine, client, false)->tube)) != client;)
        client = earlier;
    return client;
}

static void serve(struct engine *engine, struct client *client)
{
    struct job *job;
    enum result result = offers_take(engine, client, &job);
    if (result == RESULT_NOT_FOUND)
        return;
    offers_stop_waiting(engine, client);
    engine->events->reserve_ended(client->owner, result, job);
}

void offers_dispatch(struct engine *engine)
{
    uint64_t start = engine->work;
    for (struct list *link; (link = list_pop(&engine->offers));) {
        struct tube *tube = container_of(link, struct tube, offer_link);
        while (tube->waiter_count > 0 && can_offer(engine, tube)) {
            if (!engine_has_time(engine, start)) {
                timer_fire_by(engine, &tube->timer, engine->now);
                break;
            }
            serve(engine, next_in_turn(engine, tube));
        }
    }
}
