/* Puts frames together into batches, and hands those to the log's consumer.
 *
 * Frames that make no whole batch are passed over: the rest of one that began in a segment that is
 * gone, and the start of one that a crash cut short, which the next batch follows directly. */
#pragma once

#include "directory.h"
#include "frame.h"
#include "wal/log.h"

struct replay {
    struct directory *directory;
    struct log_consumer *consumer;
    bool only_checks;
    uint64_t next_id; /* the highest in a segment's header */

    /* The batch so far, if it has several frames. */
    bool is_open;
    struct log_position start;
    char *bytes;
    size_t length, capacity;
};

/* Reads a segment's header. Returns its size, or 0 if there is none. */
uint64_t replay_header(struct replay *replay, struct reader *reader, uint64_t salt,
                       struct segment_header *header);

/* Takes the intact frame at `at`. False if it completes a batch that was not accepted. That fails
 * the log unless the batch is merely damaged. */
bool replay_frame(struct replay *replay, const char *frame, struct log_position at);

/* Says that frames are missing here. `frame` is NULL, or what is left of the first: `size` bytes.
 * Has the consumer report what the batch was about. */
void replay_gap(struct replay *replay, const char *frame, size_t size);

void replay_free(struct replay *replay);
