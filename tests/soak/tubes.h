/* The soak's tubes. What may happen to a job without any client naming it depends on its tube. */
#pragma once

#include <stdbool.h>

enum tube {
    /* These get changing policies and bulk commands, so any state is possible. */
    MAIL,
    MAIL_1,
    MAIL_2,
    MAIL_3,
    VIDEO,
    FAILED, /* their dead letters, which are retried */
    /* Jobs move between these two in bulk. */
    LEFT,
    RIGHT,
    /* Jobs move between these three one by one. The last is seldom worked, so that compaction
     * always has old jobs to copy. */
    LIMITED,
    FLOW,
    ARCHIVE,
    KEYED,   /* has the jobs with idempotency keys, which never move */
    SCRATCH, /* is only flushed, and takes the floods */
    TUBE_COUNT,
};

struct tube_facts {
    const char *name;
    enum tube twin; /* where its jobs may also be */
    enum tube parent;
    int max_reserved; /* 0 for none */
};

/* A tube without a twin or a parent has itself there. */
extern const struct tube_facts tubes[TUBE_COUNT];

/* The policy file. It also bounds the number of jobs. */
extern const char tube_policies[];

static inline bool is_policed(enum tube tube)
{
    return tube <= FAILED;
}
