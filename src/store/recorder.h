/* The engine's journal. It turns each change into a record, if there is room for that, or only
 * keeps the segment usage while the engine is passive.
 *
 * A batch ends with the turn, and before each put. So a command's records are never split, and
 * damage to one batch costs at most one job. */
#pragma once

#include "appender.h"

struct recorder {
    struct journal journal;
    struct appender *appender;
    bool is_refusing;      /* the last put was refused */
    uint64_t applied_size; /* of the job's record that is being applied, or 0 if not known */
};

void recorder_init(struct recorder *recorder, struct appender *appender);
