#include "invariants.h"

#include "../../../src/engine/mark.h"
#include "engine/key.h"
#include "engine/policy.h"

#include <assert.h>

/* A node is at its index or above it. The heap's count if it is not. */
static size_t index_in(const struct heap *heap, const struct heap_node *node)
{
    for (size_t place = (size_t)node->index + 1; place > 0; place /= 2) {
        if (place <= heap->count && heap->entries[place - 1].node == node)
            return place - 1;
    }
    return heap->count;
}

static void check_heap(const struct heap *heap)
{
    assert(heap->count <= heap->capacity);
    for (uint32_t i = 0; i < heap->count; i++) {
        assert(index_in(heap, heap->entries[i].node) == i);
        assert(i == 0 || heap->entries[(i - 1) / 2].key <= heap->entries[i].key);
    }
}

static bool holds(const struct heap *heap, const struct job *job)
{
    return index_in(heap, &job->node) < heap->count;
}

static void check_job(const struct engine *engine, const struct job *job)
{
    const struct tube *tube = job->tube;
    const struct key *key = job_key(job);

    assert(job->id < engine->next_id && engine_find_job(engine, job->id) == job);
    assert((job_holder(job) != NULL) == (job->state == JOB_RESERVED));
    assert(!key || (key->job == job && text_equals(key_tube_name(key), tube_name(tube))));
    if (job->state == JOB_READY) {
        const struct job *head = tube_head(tube, JOB_READY);
        assert(holds(&tube->ready, job));
        assert(head->priority == job->priority ? head->id <= job->id
                                               : head->priority < job->priority);
    } else if (job->state == JOB_DELAYED) {
        assert(holds(&tube->delayed, job));
    } else if (job->state == JOB_RESERVED) {
        assert(holds(&job_holder(job)->held, job));
    }
}

static uint32_t length_of(const struct list *list)
{
    uint32_t length = 0;
    list_for_each (link, list)
        length++;
    return length;
}

static void check_tube(const struct engine *engine, const struct tube *tube,
                       struct state_counts *total)
{
    struct state_counts counts = {0};

    for (unsigned state = 0; state < JOB_STATE_COUNT; state++) {
        const struct list *jobs = &tube->jobs[state];
        for (struct job *job = mark_next_job(jobs, jobs); job;
             job = mark_next_job(&job->link, jobs)) {
            assert(job->tube == tube && job->state == state);
            check_job(engine, job);
            counts.in_state[state]++;
            counts.urgent += state == JOB_READY && job->priority < JOB_URGENT_BELOW;
        }
        total->in_state[state] += counts.in_state[state];
    }
    total->urgent += counts.urgent;

    assert(memcmp(&counts, &tube->counts, sizeof counts) == 0);
    assert(tube->ready.count == counts.in_state[JOB_READY]);
    assert(tube->delayed.count == counts.in_state[JOB_DELAYED]);
    assert(tube->ready.capacity >= tube_job_count(tube));
    check_heap(&tube->ready);
    check_heap(&tube->delayed);
    assert(tube->watcher_count == length_of(&tube->watches));
    assert(tube->waiter_count == length_of(&tube->waiters));
    assert(tube->references >= tube_job_count(tube) + tube->watcher_count + tube->user_count);
    assert(tube_find(engine, tube_name(tube)) == tube);
}

void invariants_check(const struct sim *sim)
{
    const struct engine *engine = sim->engine;
    struct state_counts total = {0};
    uint32_t open = 0, waiting = 0;

    list_for_each (link, &engine->tubes)
        check_tube(engine, container_of(link, struct tube, link), &total);
    assert(memcmp(&total, &engine->counts, sizeof total) == 0);
    assert(engine->tubes_by_name.count == length_of(&engine->tubes));
    assert(list_is_empty(&engine->offers));
    assert(engine->key_expiry.count <= engine->lasting_keys);
    assert(engine->key_expiry.capacity >= engine->lasting_keys);
    check_heap(&engine->timers);
    check_heap(&engine->key_expiry);

    list_for_each (link, &sim->peers) {
        const struct session *session = &container_of(link, struct peer, link)->session;
        if (!session->client)
            continue;
        check_heap(&session->client->held);
        assert(session->client->watch_count == length_of(&session->client->watches));
        assert(session_is_over(session) ||
               (session->client->is_waiting == (session->phase == PHASE_RESERVING) &&
                session->client->is_busy == (session->phase == PHASE_IN_TASK)));
        open++;
        waiting += session->client->is_waiting;
    }
    assert(open == sim->service.connection_count && waiting == engine->waiter_count);
}

static void check_timer(const struct engine *engine, const struct timer *timer, nanos deadline)
{
    assert(deadline > engine->now && heap_key(&engine->timers, &timer->node) <= deadline);
}

static bool is_limited(const struct engine *engine, const struct tube *tube)
{
    uint64_t max_reserved = policy_get(tube, POLICY_MAX_RESERVED).value;

    if (tube->policy && tube->policy->next_reservation > engine->now) {
        check_timer(engine, &tube->timer, tube->policy->next_reservation);
        return true;
    }
    return max_reserved > 0 && tube->counts.in_state[JOB_RESERVED] >= max_reserved;
}

static void check_tube_at_rest(const struct engine *engine, const struct tube *tube)
{
    nanos ttl = policy_get(tube, POLICY_TTL).value;
    /* A congested disk can hold up a new ttl, with expired jobs still at the head of the queue. */
    bool is_catching_up = ttl > 0 && engine->unfinished > 0;

    check_timer(engine, &tube->timer, heap_top_key(&tube->delayed));
    if (ttl > 0 && tube->policy->by_age.count > 0)
        check_timer(engine, &tube->timer, heap_top_key(&tube->policy->by_age) + ttl);
    if (tube->paused_until > 0)
        check_timer(engine, &tube->timer, tube->paused_until);
    else if (!is_limited(engine, tube) && !is_catching_up)
        assert(tube->waiter_count == 0 || tube->ready.count == 0);
}

void invariants_check_settled(const struct sim *sim)
{
    const struct engine *engine = sim->engine;

    invariants_check(sim);
    assert(engine->unfinished == 0 || sim->journal.congested);
    check_timer(engine, &engine->key_timer, heap_top_key(&engine->key_expiry));
    list_for_each (link, &engine->tubes)
        check_tube_at_rest(engine, container_of(link, struct tube, link));

    list_for_each (link, &sim->peers) {
        const struct client *client = container_of(link, struct peer, link)->session.client;
        if (!client)
            continue;
        nanos margin = client->is_waiting && client->held.count > 0 ? SECOND : 0;
        check_timer(engine, &client->timer, heap_top_key(&client->held) - margin);
        if (client->is_waiting)
            check_timer(engine, &client->timer, client->wait_deadline);
    }
}
