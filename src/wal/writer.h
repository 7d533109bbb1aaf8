/* Writes chunks to their segments, on an I/O thread.
 *
 * Where replies wait for the sync, the same request does that too, which saves two hand-overs
 * between threads. A request can be run again after it has failed: it then writes all its chunks
 * again, because a failed sync may have dropped any of them. */
#pragma once

#include "directory.h"
#include "manifest.h"
#include "queue.h"

struct write_request {
    struct disk *disk;
    struct list chunks;
    bool syncs;
    bool writes_watermark;
    struct watermark_request watermark;

    /* Kept from one request to the next. */
    int file; /* -1, or open on this segment: */
    struct file_name name;
    bool has_renamed; /* since it last synced the directory */

    /* The outcome. */
    nanos sync_time;
    struct fault fault;
};

/* Takes a struct write_request. */
void writer_run(void *argument);
