/* Logs the jobs that policies give up on: dead-lettered, buried as exhausted, or deleted on expiry.
 * Only the first few of each period get a line, and one more line counts the rest. */
#pragma once

#include "engine/engine.h"

#include <ev.h>

struct dead_letter_log {
    struct ev_loop *loop;
    ev_timer period;
    int lines;
    uint64_t moved, buried, deleted; /* without a line */
};

void dead_letter_log_start(struct dead_letter_log *log, struct ev_loop *loop,
                           struct engine *engine);
/* Logs what has only been counted so far. */
void dead_letter_log_stop(struct dead_letter_log *log, struct engine *engine);
