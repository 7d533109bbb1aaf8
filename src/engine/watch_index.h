/* An index of a client's watches, so that a reserve need not look at each of them. A client gets
 * one when it watches many tubes, or uses weights.
 *
 * The index keeps each tube's offer in a scheduler, and is brought up to date lazily. A watch whose
 * offer is known is in its tube's `listeners`. Any change to the tube moves it to the index's
 * `stale` list, and further changes cost nothing until the next reserve looks at it again.
 *
 * A fleet of workers mostly watches the same tubes, and each one's reservations would keep making
 * all the others' indexes stale. So clients in the standard order that watch the same tubes all use
 * the index of the first of them. */
#pragma once

#include "base/multimap.h"
#include "engine/client.h"
#include "offer.h"
#include "scheduler.h"

/* Up to this many watches are quicker to look through than to index. */
enum { WATCH_INDEX_FROM = 16 };

struct watch_entry {
    struct share share;
    struct watch *watch;
    struct list link; /* in the tube's `listeners`, or the index's `stale` */
    struct table_node by_tube;
};

struct watch_index {
    struct scheduler scheduler;
    enum reserve_mode mode;
    struct table by_tube;
    struct list stale;
    struct list out_of_line; /* watches that are not in their tubes' `waiters`; see dispatch.c */
    uint64_t signature;      /* the sum of the tubes' hashes */
    struct multimap_node by_signature;
    bool is_shared;
};

/* Gives the client an index if it has none. False if memory ran out. */
bool watch_index_ensure(struct engine *engine, struct client *client);
/* Every watch must have been removed. */
void watch_index_free(struct engine *engine, struct client *client);

/* The rest are for a client that has an index. */

/* False if memory ran out. */
bool watch_index_add(struct engine *engine, struct watch *watch);
void watch_index_remove(struct engine *engine, struct watch *watch);
struct watch *watch_index_find(const struct client *client, const struct tube *tube);

void watch_index_set_mode(struct engine *engine, struct client *client, enum reserve_mode mode);

/* The best offer, and in `*from` the watched tube that makes it. False if the slice that began at
 * `start` ran out first. */
bool watch_index_best(struct engine *engine, struct client *client, uint64_t start,
                      struct offer *offer, struct tube **from);

/* For the weighted modes: the client has reserved a job through the watched tube `from`; or a
 * reservation of its own in `tube`, which may be a lane of a watched one, has ended. */
void watch_index_start_job(struct client *client, const struct tube *from);
void watch_index_end_job(struct client *client, const struct tube *tube, nanos duration);

/* Tells the tube's listeners that its offer may have changed. */
void watch_index_notify(struct engine *engine, struct tube *tube);
