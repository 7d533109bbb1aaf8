/* Room in reserve: files that are allocated ahead of need, to be renamed into segments.
 *
 * A batch runs on from one segment into the next, so any spare is as good as any other and the room
 * is one number. An I/O thread, the preallocator, adds and removes one spare at a time to keep that
 * number near what is wanted.
 *
 * Room only comes back a whole segment at a time, so no spare takes more than an eighth of the
 * disk. A little of the disk is left free, for the file system's own needs. */
#pragma once

#include "directory.h"
#include "segments.h"
#include "wal/io_thread.h"

struct spare_request {
    struct disk *disk;
    struct file_name name;
    bool removes; /* or else it allocates: */
    bool zero_fills;
    uint64_t held;    /* the size of all the log's files */
    uint64_t largest; /* the size that the configuration allows */

    /* The outcome. */
    uint64_t usual_size; /* what a spare should have on this disk */
    uint64_t size;       /* what this one got */
    int error;
};

struct spares {
    struct directory *directory;
    const struct segments *segments;
    uint64_t configured_size;
    bool zero_fills; /* new spares, because that makes syncs quicker */

    struct segment *first;
    uint64_t room, total_size;
    uint64_t usual_size, size_limit;
    bool is_full;    /* the last try got less than a spare of the usual size */
    nanos failed_at; /* when allocating last failed, or 0 if room has been freed since */

    struct io_thread *thread;
    struct spare_request request;
};

/* The bytes of batches that a segment can still take, at the least. */
uint64_t segment_room(const struct segment *segment);

void spares_init(struct spares *spares, struct directory *directory,
                 const struct segments *segments, uint64_t size, bool zero_fills);

/* Takes over a file that has the name of a spare. */
void spares_add(struct spares *spares, struct segment *spare);
/* NULL if there is none. */
struct segment *spares_take(struct spares *spares);
/* Whether a dead segment would make a good spare. */
bool spares_can_reuse(const struct spares *spares, const struct segment *segment);
/* A new name for a spare. */
struct file_name spares_draw_name(struct spares *spares);
/* Notices a changed limit on the size of files. */
void spares_check_size_limit(struct spares *spares);

/* These three wait for the disk, on the loop's thread. */

/* Adds a spare that an earlier run left, or removes it if it is no use. False if memory ran out. */
bool spares_adopt(struct spares *spares, struct file_name name);
/* Adds at least this much room. False if the disk lacks it. */
bool spares_allocate_now(struct spares *spares, uint64_t room, bool zero_fills, nanos now);
/* Gives a spare back to the file system. False if there is none. */
bool spares_remove_now(struct spares *spares);

/* The preallocator. It must not be busy when it is started. */

/* When it may next try to allocate. */
nanos spares_next_try(const struct spares *spares);
void spares_start_allocating(struct spares *spares, bool is_urgent);
/* Does nothing if there is no spare. */
void spares_start_removing(struct spares *spares);
void spares_collect(struct spares *spares, bool wait, nanos now);
