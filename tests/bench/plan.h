/* What a crew of like-minded connections does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum step {
    END,
    PUT,
    RESERVE,
    RESERVE_NOW,
    /* One command for all the jobs that the other steps would have in flight. */
    RESERVE_BATCH,
    DELETE_BATCH,
    /* These four act on the job that was reserved last. A release puts it behind all others. */
    DELETE,
    RELEASE,
    BURY,
    STATS_JOB,
    WATCH_DEFAULT,
    LIST_WATCHED,
    /* Uses the next of the plan's numbered tubes; only at depth 1. */
    USE_NEXT,
    /* The same and a put, at any depth. The two count as one command. */
    PUT_NEXT,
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
    /* Those tubes are lanes of `default`, named default/t0 and up. */
    bool in_lanes;
    /* Each put has this tag, followed by the next of `tag_count` numbers. */
    const char *tag;
    unsigned tag_count;

    bool mixed_priority;
    unsigned delay;
    /* If set, every delay ends within the second after this time, as now() tells it. */
    double due;
};
