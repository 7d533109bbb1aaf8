/* Takes the queue's chunks to the disk: decides when to write and when to sync, hands that to two
 * I/O threads, and knows how far the log is written, synced and committed. */
#pragma once

#include "syncer.h"
#include "wal/io_thread.h"
#include "wal/pacer.h"
#include "writer.h"

enum sync_mode {
    SYNC_ALWAYS,   /* a batch is committed once it is synced */
    SYNC_PERIODIC, /* once it is written; a sync follows within `sync_delay` */
    SYNC_NEVER,    /* once it is written */
};

/* The end of the log at some moment. */
struct commit_point {
    struct position position;
    uint64_t bytes; /* see struct log_position */
    uint64_t next_id;
};

struct committer {
    struct directory *directory;
    struct segments *segments;
    struct queue *queue;
    enum sync_mode mode;
    nanos sync_delay;
    struct watermark_request watermark; /* all but the position */
    struct histogram *sync_time;

    struct commit_point committed; /* how far the log is written, too */
    struct position synced;

    struct io_thread *write_thread;
    struct write_request write;
    struct commit_point writing; /* where that request ends */
    nanos write_started;
    struct stall stall;

    struct pacer pacer; /* only under SYNC_ALWAYS */
    nanos write_due;    /* NEVER unless the pacer has put a write off */
    bool is_polling;

    struct io_thread *sync_thread;
    struct sync_request sync;
    nanos sync_due; /* NEVER if all that is written is synced, or being synced */
};

/* How far the log is as safe as the mode promises: synced or, under SYNC_NEVER, written. */
static inline struct position committer_durable(const struct committer *committer)
{
    return committer->mode == SYNC_NEVER ? committer->committed.position : committer->synced;
}

void committer_collect(struct committer *committer, bool wait, nanos now);
/* Starts what is due. `next_id` is above every id in the queue. */
void committer_start(struct committer *committer, uint64_t next_id, bool may_write, nanos now);
nanos committer_next_turn(const struct committer *committer, bool may_write);

/* These two wait for the disk on the loop's thread, while the I/O threads are idle. Each is false
 * if the log has failed. */

/* Writes all that is queued. */
bool committer_flush(struct committer *committer, uint64_t next_id);
/* Syncs all that is written. */
bool committer_sync(struct committer *committer);

/* Gives back the chunks of a request that failed, and closes the file. */
void committer_free(struct committer *committer);
