#include "lane.h"

#include "dispatch.h"
#include "engine/policy.h"
#include "ready.h"

#include <assert.h>

struct tube *lanes_parent(const struct tube *tube)
{
    return tube->lane && !lane_is_parent(tube->lane) ? tube->lane->lanes->parent.tube : NULL;
}

/* NULL unless the tube has lanes. */
static struct lanes *lanes_of(const struct tube *tube)
{
    return tube->lane && lane_is_parent(tube->lane) ? tube->lane->lanes : NULL;
}

size_t lanes_count(const struct tube *tube)
{
    return lanes_of(tube) ? lanes_of(tube)->by_name.count : 0;
}

const struct state_counts *lanes_counts(const struct tube *tube)
{
    return lanes_of(tube) ? &lanes_of(tube)->counts : &tube->counts;
}

static struct lane *next_lane(const struct lanes *lanes)
{
    struct share *share = scheduler_next(&lanes->scheduler);
    return share ? container_of(share, struct lane, share) : NULL;
}

struct job *lanes_head(const struct tube *tube, enum job_state state)
{
    const struct lanes *lanes = lanes_of(tube);

    assert(state != JOB_RESERVED);
    if (!lanes || lanes->heads[state].count == 0)
        return tube_head(tube, state);
    if (state == JOB_READY && next_lane(lanes))
        return ready_head(next_lane(lanes)->tube);

    struct lane_head *head = container_of(heap_top(&lanes->heads[state]), struct lane_head, node);
    return tube_head(container_of(head - state, struct lane, heads)->tube, state);
}

nanos lanes_time_worked(const struct tube *tube)
{
    return tube->lane ? tube->lane->time_worked : 0;
}

size_t lanes_scan(const struct tube *tube, uint64_t *cursor, const struct tube **page,
                  size_t capacity)
{
    struct table_node *nodes[LANES_MAX_PAGE];

    if (!lanes_of(tube))
        return *cursor = 0;
    size_t count =
        table_scan(&lanes_of(tube)->by_name, cursor, nodes, min(capacity, LANES_MAX_PAGE));
    for (size_t i = 0; i < count; i++)
        page[i] = container_of(nodes[i], struct lane, by_name)->tube;
    return count;
}

static void set_head(struct lane *lane, enum job_state state, bool is_listed, uint64_t key)
{
    struct lane_head *head = &lane->heads[state];
    struct heap *heap = &lane->lanes->heads[state];

    if (head->is_listed == is_listed && head->key == key)
        return;
    if (head->is_listed)
        heap_remove(heap, &head->node, NULL);
    if (is_listed)
        heap_push(heap, &head->node, key, NULL);
    head->is_listed = is_listed;
    head->key = key;
}

/* Ignores the parent's limits, which apply to all the lanes together. */
static struct offer own_offer(const struct engine *engine, const struct lane *lane)
{
    return offer_of(ready_head(lane->tube),
                    lane_is_parent(lane) ? 0 : tube_opens_at(engine, lane->tube));
}

void lane_update(struct engine *engine, struct lane *lane)
{
    const struct tube *tube = lane->tube;
    const uint64_t *counts = tube->counts.in_state;
    struct scheduler *scheduler = &lane->lanes->scheduler;
    struct offer offer = own_offer(engine, lane);

    lane->share.weight = (uint32_t)max(policy_of(tube)->values[POLICY_WEIGHT], 1);
    if (counts[JOB_READY] > 0 && !lane->heads[JOB_READY].is_listed)
        scheduler_wake(&lane->share);
    if (offer_is_due(engine, offer))
        scheduler_run(scheduler, &lane->share, offer.job->priority);
    else
        scheduler_stop(scheduler, &lane->share, offer.at);

    set_head(lane, JOB_READY, counts[JOB_READY] > 0, 0);
    set_head(lane, JOB_DELAYED, counts[JOB_DELAYED] > 0, heap_top_key(&tube->delayed));
    set_head(lane, JOB_BURIED, counts[JOB_BURIED] > 0,
             counts[JOB_BURIED] > 0 ? tube_head(tube, JOB_BURIED)->history->burial : 0);
}

struct offer lane_offer(const struct engine *engine, struct lane *lane)
{
    struct lanes *lanes = lane->lanes;
    const struct lane *source = lane_is_parent(lane) ? next_lane(lanes) : lane;
    struct offer offer = source ? own_offer(engine, source) : offer_of(NULL, NEVER);
    nanos parent_opens_at = tube_opens_at(engine, lanes->parent.tube);

    if (offer.job && parent_opens_at > engine->now && !lane_is_parent(lane) &&
        list_is_empty(&lane->blocked_link))
        list_append(&lanes->blocked, &lane->blocked_link);
    return offer_of(offer.job, latest(offer.at, parent_opens_at));
}

struct tube *lane_unblock_one(const struct engine *engine, struct tube *parent)
{
    struct lanes *lanes = lanes_of(parent);
    if (!lanes || list_is_empty(&lanes->blocked) || tube_opens_at(engine, parent) > engine->now)
        return NULL;
    return container_of(list_pop(&lanes->blocked), struct lane, blocked_link)->tube;
}

static void add_counts(struct state_counts *total, const struct state_counts *counts, int sign)
{
    for (int state = 0; state < JOB_STATE_COUNT; state++)
        total->in_state[state] += sign * counts->in_state[state];
    total->urgent += sign * counts->urgent;
}

static bool enter(struct engine *engine, struct lanes *lanes, struct lane *lane, struct tube *tube)
{
    *lane = (struct lane){.tube = tube, .lanes = lanes};
    for (int state = 0; state < JOB_STATE_COUNT; state++) {
        if (state != JOB_RESERVED &&
            !heap_reserve(&lanes->heads[state], engine->memory, lanes->scheduler.share_count + 1))
            return false;
    }
    if (!scheduler_add(&lanes->scheduler, &lane->share))
        return false;
    list_init(&lane->blocked_link);
    add_counts(&lanes->counts, &tube->counts, 1);
    tube->lane = lane;
    dispatch_note_change(engine, tube);
    return true;
}

static void exit_lane(struct engine *engine, struct lane *lane)
{
    struct lanes *lanes = lane->lanes;

    scheduler_remove(&lanes->scheduler, &lane->share);
    for (int state = 0; state < JOB_STATE_COUNT; state++) {
        set_head(lane, state, false, 0);
        heap_shrink(&lanes->heads[state], engine->memory, lanes->scheduler.share_count);
    }
    list_remove(&lane->blocked_link);
    add_counts(&lanes->counts, &lane->tube->counts, -1);
    lane->tube->lane = NULL;
    dispatch_note_change(engine, lane->tube);
}

static void free_lanes(struct engine *engine, struct lanes *lanes)
{
    for (int state = 0; state < JOB_STATE_COUNT; state++)
        heap_free(&lanes->heads[state], engine->memory);
    table_free(&lanes->by_name, engine->memory);
    scheduler_free(&lanes->scheduler);
    memory_free(engine->memory, lanes, sizeof *lanes);
}

static bool open_lanes(struct engine *engine, struct tube *parent)
{
    struct lanes *lanes = memory_alloc(engine->memory, sizeof *lanes);
    if (!lanes)
        return false;
    *lanes = (struct lanes){0};
    list_init(&lanes->blocked);
    if (scheduler_init(&lanes->scheduler, engine->memory) &&
        table_init(&lanes->by_name, engine->memory) && enter(engine, lanes, &lanes->parent, parent))
        return true;
    free_lanes(engine, lanes);
    return false;
}

static void close_lanes_if_unused(struct engine *engine, struct lanes *lanes)
{
    if (lanes->by_name.count > 0)
        return;
    exit_lane(engine, &lanes->parent);
    free_lanes(engine, lanes);
}

static void leave_parent(struct engine *engine, struct tube *tube)
{
    struct tube *parent = lanes_parent(tube);
    struct lane *lane = tube->lane;

    if (!parent)
        return;
    table_remove(&lane->lanes->by_name, engine->memory, &lane->by_name);
    exit_lane(engine, lane);
    close_lanes_if_unused(engine, lane->lanes);
    memory_free(engine->memory, lane, sizeof *lane);
    dispatch_note_change(engine, parent);
    tube_release(engine, parent);
}

/* For a parent that becomes a lane itself, since lanes do not nest. The policy change that causes
 * this visits the former lanes too, and gives them their new parent. */
static void dismiss_lanes(struct engine *engine, struct tube *parent)
{
    const struct tube *lane;
    for (uint64_t cursor = 0; lanes_of(parent);) {
        if (lanes_scan(parent, &cursor, &lane, 1) > 0)
            leave_parent(engine, lane->lane->tube);
    }
}

bool lane_set_parent(struct engine *engine, struct tube *tube, struct tube *parent)
{
    if (lanes_parent(tube) == parent)
        return true;
    leave_parent(engine, tube);
    if (!parent)
        return true;
    dismiss_lanes(engine, tube);
    leave_parent(engine, parent);
    if (!parent->lane && !open_lanes(engine, parent))
        return false;

    struct lanes *lanes = parent->lane->lanes;
    struct lane *lane = memory_alloc(engine->memory, sizeof *lane);
    if (!lane || !enter(engine, lanes, lane, tube)) {
        memory_free(engine->memory, lane, sizeof *lane);
        close_lanes_if_unused(engine, lanes);
        return false;
    }
    table_insert(&lanes->by_name, engine->memory, &lane->by_name, tube->by_name.hash);
    tube_hold(parent);
    return true;
}
