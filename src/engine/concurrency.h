/* Concurrency keys: at most `limit` jobs with one key are reserved at once, in all tubes together.
 *
 * The ready jobs with one key in one tube form a queue, and only its head is in the tube's ready
 * queue. While the key is at its limit, that head is taken out too, and the queue is parked with
 * the key. So however many jobs wait behind a key, other jobs never have to be looked for past
 * them.
 *
 * Parking is lazy: it happens when the queue changes, or when its head is about to be handed out.
 * When a slot comes free, a few parked queues are put back at once. If no worker takes the slot, a
 * timer puts back the rest. */
#pragma once

#include "engine/engine.h"

struct concurrency_key {
    struct table_node by_name;
    uint32_t limit, reserved_count, queue_count;
    /* Most keys are in one tube, so one queue is kept here and not in a table. May be NULL. */
    struct concurrency_queue *near_queue;
    struct heap parked; /* by the priority of their heads, and then by turn; has room for all */
    uint64_t last_turn;
    struct list waking_link; /* in the engine's `waking_keys` */
    uint8_t name_length;
    char name[];
};

struct concurrency_queue {
    struct table_node by_key_and_tube;
    struct concurrency_key *key;
    struct tube *tube;
    size_t job_count;         /* in any state */
    struct ready_queue ready; /* has room for all of them */
    struct job *offered;      /* the one that is in the tube's ready queue, or NULL */
    uint64_t turn;            /* rises each time that it is served */
    struct heap_node parked_node;
    bool is_parked;
};

bool concurrency_open(struct engine *engine);
/* Every job must be gone. Also takes what did not open. */
void concurrency_close(struct engine *engine);

/* Finds or makes the queue for that key and tube, with room for one more job. NULL if memory ran
 * out. */
struct concurrency_queue *concurrency_acquire(struct engine *engine, struct text name,
                                              struct tube *tube);
void concurrency_release(struct engine *engine, struct concurrency_queue *queue);

void concurrency_set_limit(struct engine *engine, struct concurrency_key *key, uint32_t limit);

/* As a job of the queue enters its state, and leaves it. concurrency_update must follow. */
void concurrency_enter(struct job *job);
void concurrency_leave(struct job *job);
/* Offers the queue's head or parks it, as the key allows, and lets other queues use a free slot. */
void concurrency_update(struct engine *engine, struct concurrency_queue *queue);

/* When parked queues will next be put back; NEVER if none is due. */
nanos concurrency_next_waking(const struct engine *engine);

static inline bool concurrency_is_at_limit(const struct concurrency_key *key)
{
    return key->reserved_count >= key->limit;
}

static inline struct text concurrency_key_name(const struct concurrency_key *key)
{
    return (struct text){key->name, key->name_length};
}
