/* Syncs segments that have been written earlier: on an I/O thread under -f MS, and on the loop's at
 * a start and a stop. */
#pragma once

#include "directory.h"
#include "manifest.h"

enum { SEGMENTS_PER_SYNC = 64 };

struct sync_request {
    struct disk *disk;
    struct file_name names[SEGMENTS_PER_SYNC];
    int name_count;
    bool with_directory;
    struct watermark_request watermark; /* says how far the log is synced once this is done */

    /* The outcome. */
    nanos sync_time;
    struct fault fault;
};

/* Plans a sync from `first` up to the position in the watermark. If that is too many segments, it
 * moves that position back. */
void syncer_plan(struct sync_request *request, const struct segment *first,
                 struct watermark_request watermark, bool with_directory);
/* Takes a struct sync_request. */
void syncer_run(void *argument);
