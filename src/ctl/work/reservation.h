/* A worker's connection, and its hold on the job that it runs. */
#pragma once

#include "../client/job.h"
#include "pool.h"

struct reservation {
    struct pool *pool;
    size_t index; /* in the pool */
    struct client client;
    nanos reconnect_delay;
    bool reserve_sent;

    struct job job; /* its TTR is 0, and its priority unknown, until they have been asked for */
    struct buffer body;
    struct server source; /* where the job came from */
    nanos reserved_at;
    enum hold {
        HOLD_NONE,
        HOLD_FIRM,
        HOLD_BROKEN,  /* the server has let go of the job, and the worker wants it back */
        HOLD_REVOKED, /* an operator closed the connection to free the job */
    } hold;

    /* How earlier jobs ended, where the server had no room to record it. They are still held. */
    struct outcome *deferred;
    size_t deferred_count;
};

struct outcome {
    uint64_t id;
    bool succeeded;
    uint32_t priority;
    nanos delay;
};

/* Connects and watches the pool's tubes. If that fails, it stops the pool. */
void reservation_open(struct reservation *reservation, struct pool *pool, size_t index,
                      struct memory *memory);
void reservation_close(struct reservation *reservation);

enum reserve_result { RESERVE_JOB, RESERVE_NONE_READY, RESERVE_TRY_AGAIN };

/* Waits a short while for a job, reconnecting if need be. */
enum reserve_result reservation_take(struct reservation *reservation);

/* How often reservation_keep must be called for a job that is held. */
nanos reservation_interval(const struct reservation *reservation);
/* Touches the job, or tries to get it back. Returns the time until the next call, or NEVER. */
nanos reservation_keep(struct reservation *reservation);

/* These end the hold, across reconnections if need be. The note may be empty. A delay of NEVER
 * leaves it to the tube's backoff policy, if there is one. */
void reservation_delete(struct reservation *reservation);
void reservation_release(struct reservation *reservation, nanos delay, struct text note);
