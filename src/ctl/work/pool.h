/* The worker pool of `work`: what its threads share. */
#pragma once

#include "../client/endpoint.h"

#include <stdatomic.h>
#include <stdint.h>

enum { POOL_SIZE_MAX = 256 };

struct pool {
    const struct endpoint *endpoint;
    char **tubes;
    size_t tube_count, size;
    const char *program; /* where the command was found */
    char **argv;
    nanos retry_delay; /* NEVER unless the user gave one */
    nanos time_limit, kill_after;
    bool until_empty;

    atomic_bool stopping; /* take no more jobs */
    int interrupted;      /* a pipe: once readable, end the running ones too */
    atomic_bool offline;  /* the loss of the server has been reported */
    atomic_int status;    /* for the program to exit with */

    /* For each worker, whether it holds a job, and since which start of the server: see
     * reservation.c. */
    atomic_uint holds[POOL_SIZE_MAX];
};

/* True for the first caller, which reports why. */
static inline bool pool_stop(struct pool *pool, int status)
{
    pool->status = status;
    return !atomic_exchange(&pool->stopping, true);
}
