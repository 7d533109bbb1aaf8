/* A tube's ready queue: the jobs that it has on offer, by priority and then id. Those are all its
 * ready jobs, except that a concurrency key offers one at a time (see concurrency.h).
 *
 * The queue has room for every job of the tube, in any state, so a job can always come back. */
#pragma once

#include "engine/engine.h"

/* Breaks ties in a heap of jobs. */
static inline bool job_has_lower_id(const struct heap_node *a, const struct heap_node *b)
{
    return container_of(a, struct job, node)->id < container_of(b, struct job, node)->id;
}

/* (priority, id) in 64 bits, for a job that is about to enter the queue, so that the heap need not
 * look at the jobs. The id is counted from a base that is chosen whenever the queue is empty. Ids
 * too far from it tie, and the heap's tie-break settles them. */
uint64_t ready_key(struct ready_queue *queue, const struct job *job);

/* Makes room for one more job in the tube. False if memory ran out. */
bool ready_reserve(struct engine *engine, struct tube *tube);
/* The bytes that this would take. */
size_t ready_reserve_cost(const struct tube *tube);
/* After a job has left the tube. */
void ready_shrink(struct engine *engine, struct tube *tube);
void ready_free(struct engine *engine, struct tube *tube);

void ready_offer(struct tube *tube, struct job *job);
void ready_withdraw(struct tube *tube, struct job *job);

/* Warms the cache for that job's deletion, and for its tube's next reservation. */
void ready_prefetch(const struct engine *engine, const struct job *reserved);

/* NULL if it offers none. */
static inline struct job *ready_head(const struct tube *tube)
{
    struct heap_node *top = heap_top(&tube->ready.heap);
    return top ? container_of(top, struct job, node) : NULL;
}
