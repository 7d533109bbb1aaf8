/* What a crew of like-minded connections does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum step {
    END,
    PUT,
    RESERVE,
    RESERVE_NOW,
    /* These three act on the job that was reserved last. */
    DELETE,
    BURY,
    STATS_JOB,
    WATCH_DEFAULT,
    LIST_WATCHED,
    /* Uses the next of the plan's numbered tubes; only at depth 1. */
    USE_NEXT,
    /* Not a command: hangs up and connects again. */
    RECONNECT,
};

enum { SCRIPT_LIMIT = 6 };

struct plan {
    unsigned connections;
    /* A connection sends `depth` commands of one step together, and goes on to the next step when
     * all are answered. 0 means 1. */
    unsigned depth;
    /* The life of one job, over and over. */
    enum step script[SCRIPT_LIMIT];
    /* How many jobs the crew handles in all; 0 for no end. */
    uint64_t jobs;

    /* Used and watched instead of `default`. */
    const char *tube;
    /* The number of tubes, t0 and up, that USE_NEXT goes round and that are watched. */
    unsigned used_tubes, watched_tubes;

    bool mixed_priority;
    unsigned delay;
    /* If set, every delay ends within the second after this time, as now() tells it. */
    double due;
};
