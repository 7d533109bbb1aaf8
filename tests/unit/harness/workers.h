/* Workers on the simulated clock. A job's body is how many milliseconds it takes. */
#pragma once

#include "dialogue.h"

enum { WORKERS_MAX = 32 };

struct workers {
    struct sim *sim;
    const char *reserve;
    int count;
    struct worker {
        struct peer *peer;
        uint64_t job;     /* that it is running, or 0 */
        nanos busy_until; /* NEVER while it waits for a reply */
    } each[WORKERS_MAX];
};

/* Each first sends `setup`, unless that is empty. After TIMED_OUT it sleeps for three seconds. */
struct workers workers_start(const struct peer *peer, int count, const char *setup,
                             const char *reserve);
void workers_run(struct workers *workers, nanos duration);

/* `tags` is empty, or starts with a space. */
void put_timed(struct peer *peer, const char *tube, const char *tags, int count, int milliseconds);
