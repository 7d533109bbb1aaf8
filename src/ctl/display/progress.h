/* A line on standard error that counts long work, shown only on a terminal. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

struct progress {
    const char *what; /* follows the count, as in "jobs dumped" */
    nanos started, next_update;
    bool shown;
};

struct progress progress_start(const char *what);
/* `total` is 0 if unknown. */
void progress_update(struct progress *progress, uint64_t count, uint64_t total);
/* Clears the line, for a message or for good. */
void progress_clear(struct progress *progress);
