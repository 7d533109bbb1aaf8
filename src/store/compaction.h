/* Keeps the log short, by copying what the oldest segment still holds to the end of the log.
 *
 * It starts when the dead bytes exceed two thirds of the live ones by a segment, or an eighth of
 * them when the disk is full. It works in slices, at a pace that keeps up with the clients. A queue
 * that is first in, first out empties its oldest segments by itself, and needs no copying. */
#pragma once

#include "appender.h"

struct compaction {
    struct appender *appender;
    uint64_t debt;     /* bytes to copy, to keep up with what clients have added */
    uint64_t last_end; /* the log's end after the last slice */
    uint64_t copies;   /* of records, so far */
    bool has_more;     /* the next slice can start at once */
};

/* How many more dead bytes it would tolerate. */
uint64_t compaction_headroom(const struct compaction *compaction);

/* Does a slice if one is due, and lets the log drop its dead segments. No batch may be open. */
void compaction_step(struct compaction *compaction, bool is_disk_full);

/* Copies all that the segments before the current one hold, waiting for the log. False if it has
 * logged why it cannot. */
bool compaction_copy_all(struct compaction *compaction);
