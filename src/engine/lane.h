/* The engine's side of lanes. The parent's own jobs compete as one more lane. A tube has this
 * machinery only while it has at least one lane. */
#pragma once

#include "engine/lanes.h"
#include "offer.h"
#include "scheduler.h"

struct lane {
    struct share share;
    struct tube *tube;
    struct lanes *lanes;
    struct table_node by_name;
    struct list blocked_link;
    nanos time_worked;
    struct lane_head {
        uint64_t key;
        struct heap_node node;
        bool is_listed;
    } heads[JOB_STATE_COUNT];
};

struct lanes {
    struct scheduler scheduler;
    struct state_counts counts; /* of the parent and all its lanes */
    struct table by_name;       /* without the parent */
    /* For each state but reserved: the lanes that have a job in it, ordered by their first job. */
    struct heap heads[JOB_STATE_COUNT];
    /* Lanes with watchers of their own, which the parent's pause or limits have turned away. */
    struct list blocked;
    struct lane parent;
};

static inline bool lane_is_parent(const struct lane *lane)
{
    return lane == &lane->lanes->parent;
}

/* Makes the tube a lane of `parent`, or with NULL of none. False if memory ran out. */
bool lane_set_parent(struct engine *engine, struct tube *tube, struct tube *parent);

/* Updates its place in the scheduler and in `heads`. Call after any change to the tube's offer. */
void lane_update(struct engine *engine, struct lane *lane);

/* What a watcher of the tube would get. */
struct offer lane_offer(const struct engine *engine, struct lane *lane);

/* Takes a lane off the parent's `blocked`, if the parent now lets jobs through. Otherwise NULL. */
struct tube *lane_unblock_one(const struct engine *engine, struct tube *parent);
