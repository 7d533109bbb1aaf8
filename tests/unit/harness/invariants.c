#include "invariants.h"

#include "../../../src/engine/concurrency.h"
#include "../../../src/engine/lane.h"
#include "../../../src/engine/policy_limits.h"
#include "../../../src/engine/policy_rule.h"
#include "../../../src/engine/ready.h"
#include "../../../src/engine/tags.h"
#include "engine/cursor.h"
#include "engine/group.h"
#include "engine/key.h"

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

static bool goes_before(const struct job *a, const struct job *b)
{
    return a->priority == b->priority ? a->id <= b->id : a->priority < b->priority;
}

static void check_ready_job(const struct job *job)
{
    const struct concurrency_queue *queue = tags_queue(job);

    if (queue) {
        assert(index_in(&queue->ready.heap, &job_tags(job)->node) < queue->ready.heap.count);
        assert(queue->is_parked ? !queue->offered : goes_before(queue->offered, job));
    }
    if (!queue || queue->offered == job)
        assert(holds(&job->tube->ready.heap, job) && goes_before(ready_head(job->tube), job));
}

static void check_job(const struct engine *engine, const struct job *job)
{
    const struct tube *tube = job->tube;
    const struct key *key = job_key(job);

    assert(job->id < engine->next_id && engine_find_job(engine, job->id) == job);
    assert(!key || (key->job == job && text_equals(key_tube_name(key), tube_name(tube))));
    assert(!tags_queue(job) || tags_queue(job)->tube == tube);
    assert(!tags_waits_for_group(job) || job->state == JOB_DELAYED);
    if (job->state == JOB_READY)
        check_ready_job(job);
    else if (job->state == JOB_DELAYED)
        assert(holds(&tube->delayed, job));
    else if (job->state == JOB_RESERVED)
        assert(holds(&job_holder(job)->held, job));
}

static uint32_t length_of(const struct list *list)
{
    uint32_t length = 0;
    list_for_each (link, list)
        length++;
    return length;
}

static void check_lanes(const struct engine *engine, const struct tube *parent)
{
    const struct lanes *lanes = parent->lane->lanes;
    uint64_t job_count = tube_job_count(parent), lane_count = 0;

    list_for_each (link, &engine->tubes) {
        const struct tube *tube = container_of(link, struct tube, link);
        if (lanes_parent(tube) == parent) {
            job_count += tube_job_count(tube);
            lane_count++;
        }
    }
    assert(job_count == state_counts_total(&lanes->counts) && lane_count == lanes_count(parent));
    check_heap(&lanes->scheduler.runnable);
    check_heap(&lanes->scheduler.throttled);
}

static void check_tube(const struct engine *engine, const struct tube *tube,
                       struct state_counts *total)
{
    struct state_counts counts = {0};

    for (unsigned state = 0; state < JOB_STATE_COUNT; state++) {
        const struct list *jobs = &tube->jobs[state];
        for (struct job *job = cursor_next_job(jobs, jobs); job;
             job = cursor_next_job(&job->link, jobs)) {
            assert(job->tube == tube && job->state == state);
            check_job(engine, job);
            counts.in_state[state]++;
            counts.urgent += state == JOB_READY && job->priority < JOB_URGENT_BELOW;
        }
        total->in_state[state] += counts.in_state[state];
    }
    total->urgent += counts.urgent;

    assert(memcmp(&counts, &tube->counts, sizeof counts) == 0);
    assert(tube->ready.heap.count <= counts.in_state[JOB_READY]);
    assert(tube->delayed.count == counts.in_state[JOB_DELAYED]);
    assert(tube->ready.heap.capacity >= tube_job_count(tube));
    check_heap(&tube->ready.heap);
    check_heap(&tube->delayed);
    assert(tube->waiter_count <= length_of(&tube->waiters));
    assert(tube->worker_count <= tube->watcher_count);
    if (lanes_count(tube) > 0)
        check_lanes(engine, tube);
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

/* Whether nothing stands between a ready job and a worker. It looks at none of the schedulers. */
static bool may_run(const struct engine *engine, const struct job *job)
{
    for (const struct tube *tube = job->tube; tube; tube = lanes_parent(tube)) {
        if (tube->paused_until > engine->now ||
            (tube->policy && policy_opens_at(tube) > engine->now))
            return false;
    }
    const struct concurrency_queue *queue = tags_queue(job);
    return !queue ||
           (!concurrency_is_at_limit(queue->key) && list_is_empty(&queue->key->waking_link));
}

static void check_tube_at_rest(const struct engine *engine, const struct tube *tube)
{
    const struct list *ready = &tube->jobs[JOB_READY];
    const struct tube *parent = lanes_parent(tube);
    nanos ttl = policy_of(tube)->values[POLICY_TTL];
    nanos turn = tube->policy ? policy_opens_at(tube) : 0;

    if (heap_top_key(&tube->delayed) < TAGS_WAITING_KEY)
        check_timer(engine, &tube->timer, heap_top_key(&tube->delayed));
    if (ttl > 0 && tube->policy && tube->policy->by_age.count > 0)
        check_timer(engine, &tube->timer, heap_top_key(&tube->policy->by_age) + ttl);
    if (tube->paused_until > 0)
        check_timer(engine, &tube->timer, tube->paused_until);
    if (turn > engine->now)
        check_timer(engine, &tube->timer, turn);

    if (tube_waiter_count(engine, tube) + (parent ? tube_waiter_count(engine, parent) : 0) == 0)
        return;
    for (struct job *job = cursor_next_job(ready, ready); job;
         job = cursor_next_job(&job->link, ready))
        assert(!may_run(engine, job));
}

/* Between changes, no rule is empty and each tube has what the rules call for. */
static void check_policies(const struct engine *engine)
{
    for (struct policy_rule *rule = NULL; (rule = policy_rules_next(&engine->rules, rule));)
        assert(!policy_settings_are_empty(&rule->settings));

    list_for_each (link, &engine->tubes) {
        const struct tube *tube = container_of(link, struct tube, link);
        const struct tube *parent = lanes_parent(tube);
        struct resolved_policy resolved = policy_resolve(engine, NULL, tube_name(tube));

        assert(text_equals(resolved.parent, parent ? tube_name(parent) : text_of("")));
        for (int key = 0; key < POLICY_KEY_COUNT; key++)
            assert(policy_settings_agree(policy_of(tube), &resolved.settings, key));
    }
}

void invariants_check_settled(const struct sim *sim)
{
    const struct engine *engine = sim->engine;

    invariants_check(sim);
    if (list_is_empty(&engine->policy_changes))
        check_policies(engine);
    if (engine->is_passive)
        return;
    assert(list_is_empty(&engine->to_dispatch) && engine->departing_count == 0);
    assert(list_is_empty(&engine->done_groups) || sim->journal.congested);
    assert(list_is_empty(&engine->tasks) || sim->journal.congested ||
           !list_is_empty(&engine->policy_changes));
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
            check_timer(engine, &client->timer,
                        client->wait_deadline + client->grace_ms * MILLISECOND);
    }
}
