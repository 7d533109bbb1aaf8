/* Reads a segment's frames in runs. While the caller replays one run, an I/O thread reads the next
 * and checks its sums. */
#pragma once

#include "base/text.h"
#include "file_name.h"
#include "wal/io_thread.h"
#include "wal/reader.h"

struct read_request {
    struct reader reader;
    uint64_t salt, offset;
    struct text frames; /* the outcome */
};

/* The two requests take turns. */
struct read_ahead {
    struct io_thread *thread;
    struct read_request requests[2];
    int next;
};

void read_ahead_open(struct read_ahead *ahead, struct io_thread *thread, struct disk *disk,
                     struct file_name name, uint64_t offset);
/* The next frames, all whole and intact, and valid until the next call. Empty at the first frame
 * that is not, or after an error. */
struct text read_ahead_next(struct read_ahead *ahead);
/* Returns the first error that there was. */
int read_ahead_close(struct read_ahead *ahead);
