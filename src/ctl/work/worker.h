/* One of `work`'s threads: it has a connection of its own, and runs one job at a time. */
#pragma once

#include "../client/endpoint.h"

#include <stdatomic.h>

/* What the workers share. */
struct pool {
    const struct endpoint *endpoint;
    const char *tube;
    char **argv;
    nanos retry_delay;
    bool until_empty;

    atomic_bool stopping;  /* take no more jobs */
    int interrupted;       /* an eventfd: once readable, end the running ones too */
    atomic_bool offline;   /* the loss of the server has been reported */
    atomic_int reclaiming; /* workers that have lost their hold on a job, and want it back */
    atomic_int status;     /* for the program to exit with */
};

/* Works until the pool stops or, if that is asked for, no job is ready. */
void worker_run(struct pool *pool);
