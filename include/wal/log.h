/* What the store asks of a log, whether that lies in files (wal.h) or in a database.
 *
 * A log is a sequence of batches. A batch is bytes that mean nothing to the log, and it comes back
 * whole or not at all. The log is cut into numbered segments, and only ever shrinks by losing its
 * oldest ones. A batch belongs to the segment in which it begins.
 *
 * A log's life, in calls:
 *
 *     load         read all that is there
 *     collect ...  only a standby: read what the active server adds
 *     acquire      become the writer
 *     append ...   only if `is_draft`: write the whole state, with flush
 *     activate     from here on, a start finds what was appended
 *     append, end_batch, trim, collect, submit ...
 *     close
 *
 * All calls come from the engine's thread. Only load, acquire, flush, activate and close wait for
 * I/O, and make_room and roll if they have to allocate. A call that fails has logged the cause;
 * after that the log is only good for closing. */
#pragma once

#include "base/histogram.h"
#include "base/text.h"

struct reader;

/* How a message about damage ends. */
#define SALVAGE_ADVICE "; start once with --salvage to keep all that is intact"

/* A place in the log. Bytes are counted from any origin that stays the same while it is open. */
struct log_position {
    uint64_t segment;
    uint64_t segment_start; /* the count at which that segment begins */
    uint64_t bytes;
};

struct log_batch {
    struct log_position start;
    uint64_t end; /* the count after it */
    struct text bytes;
    bool is_format_1; /* it was written by release 2.0, and is one record */
};

enum log_verdict {
    LOG_ACCEPTED,
    LOG_DAMAGED, /* the checksum is right, but the bytes make no sense */
    LOG_TOO_NEW, /* a later release wrote it */
    LOG_NO_MEMORY,
};

/* Takes the batches that are read. */
struct log_consumer {
    /* Applies all of the batch or, if it is damaged or too new, none. */
    enum log_verdict (*apply)(struct log_consumer *consumer, const struct log_batch *batch);
    /* The same verdict, without applying it. */
    enum log_verdict (*check)(struct log_consumer *consumer, const struct log_batch *batch);
    /* Applies the batch's first records, and takes them off its `bytes` and off `*budget`, until
     * either is used up. Damage may show only after some have been applied. */
    enum log_verdict (*apply_part)(struct log_consumer *consumer, struct log_batch *batch,
                                   int *budget);
    /* Logs what the first bytes of a batch that salvage drops seem to be about. */
    void (*report_loss)(struct log_consumer *consumer, const struct log_batch *batch);
    /* Applies a binlog of beanstalkd 1.x. False if it has logged why it cannot. */
    bool (*import)(struct log_consumer *consumer, struct reader *file, const char *path,
                   bool salvages);
};

enum {
    /* The most room that one append takes beyond its bytes. */
    LOG_APPEND_OVERHEAD = 12,
    /* A body of this size is not copied: see `append`. */
    LOG_PIN_FROM = 8 * 1024,
};

struct log {
    const struct log_methods *methods;

    /* The store keeps these up to date. */
    nanos now;         /* the engine's clock */
    uint64_t next_id;  /* above every id in what has been appended, or is about to be */
    uint64_t reserve;  /* the room to have ready before any new job needs some */
    uint64_t upcoming; /* how much more the jobs that clients are still sending will need */
    /* How much the log may yet grow before it is compacted. That much room is worth keeping. */
    uint64_t expected;
    struct histogram *sync_time; /* where the log is to count its syncs */

    /* The log keeps the rest. */

    /* The log's clock minus the engine's, modulo 2^64. Instants in records are on that clock, which
     * runs on while no server does, and ignores steps of the wall clock while one runs. It is known
     * before the first batch is read, and then stays the same. */
    nanos clock_offset;
    bool is_shared;         /* another server may take it over: see struct journal */
    uint64_t first_free_id; /* after acquire: no id from here on has ever been shown */
    bool is_draft;          /* after load: nothing that was read stays unless it is appended */

    struct log_position end; /* the next batch begins here, or later */
    uint64_t oldest_segment;
    uint64_t segment_size; /* of one to come */
    /* The log has lost the segments before this one, or never had them. It commits nothing more
     * until the store has copied what they hold, and trimmed them. */
    uint64_t rewrite_before;

    uint64_t committed;    /* batches that end by this count may be acknowledged */
    uint64_t committed_id; /* ids up to here will never be issued again */
    uint64_t awaited;      /* replies also wait for this count, which only the log has moved */

    uint64_t backlog; /* the memory held by what is not yet committed */
    uint64_t room;    /* what can be appended even if the disk is full; UINT64_MAX if no limit */
    bool is_full;     /* it has tried to get more room than that, in vain */
    bool is_short;    /* more room is on its way, and clients should wait for that */
    bool is_stalled;  /* writes do not get through, so changes should be refused */
};

struct log_methods {
    /* Changes nothing. The consumer stays in use until acquire returns. */
    bool (*load)(struct log *log, struct log_consumer *consumer);
    /* May read more batches first. */
    bool (*acquire)(struct log *log);
    bool (*activate)(struct log *log);

    /* Makes `room` at least `bytes`, and secures the memory for a small append. False if it cannot,
     * which is no failure. A log that must never drop a record always says true. */
    bool (*make_room)(struct log *log, uint64_t bytes);
    /* Adds `head` and then `body` to the open batch, or opens one. A body of LOG_PIN_FROM bytes or
     * more must stay where it is until the batch is committed. A failure shows in `submit`. */
    void (*append)(struct log *log, struct text head, struct text body);
    /* A log may join batches, but never splits one. It must be called before any call below. */
    void (*end_batch)(struct log *log);

    /* Ends the current segment early. False, which is no failure, if that would leave less room
     * than `bytes`. */
    bool (*roll)(struct log *log, uint64_t bytes);
    /* The segments before this one may go, once all that has been appended is durable. */
    void (*trim)(struct log *log, uint64_t segment);

    /* Collects what I/O has finished. */
    bool (*collect)(struct log *log);
    /* Starts what I/O is due. */
    bool (*submit)(struct log *log);
    /* When those two are next needed, unless the log wakes the loop first. NEVER, or even now. */
    nanos (*next_turn)(const struct log *log);
    /* Waits until the log no longer needs the memory of anything appended. */
    bool (*flush)(struct log *log);

    /* Frees the log. If it is active, it first makes every batch durable, and is false if it could
     * not. A draft is discarded. */
    bool (*close)(struct log *log);
};
