/* What has been appended and is not yet written: frames in chunks of memory, each chunk bound for
 * one stretch of one segment. It does no I/O.
 *
 * A large body is not copied. The chunk notes where it belongs, and it ends its frame. The frames'
 * checksums are left for the writer's thread to fill in. */
#pragma once

#include "base/buffer.h"
#include "base/list.h"
#include "frame.h"
#include "segments.h"

enum { BODIES_PER_CHUNK = 64 };

/* Bytes that belong after the first `at` of a chunk. */
struct pinned_body {
    size_t at;
    struct text bytes;
};

struct chunk {
    struct list link;
    struct buffer bytes;
    struct file_name name;
    uint64_t offset;
    bool is_in_spare; /* the file is still called `spare` */
    struct file_name spare;
    uint64_t weight; /* its part of the backlog */
    int body_count;
    struct pinned_body bodies[BODIES_PER_CHUNK];
};

struct queue {
    struct memory *memory;
    struct list chunks, idle;
    int idle_count, busy_count;
    uint64_t backlog; /* the memory held by the chunks in use, and their bodies */

    struct chunk *filling; /* the last chunk, if it may take more */
    char *frame;           /* the last frame of the open batch, or NULL if none is open */
    bool can_extend;       /* that frame may take more */
};

static inline struct chunk *chunk_of(struct list *link)
{
    return container_of(link, struct chunk, link);
}

void queue_init(struct queue *queue, struct memory *memory);
/* All chunks that were taken must have been released. */
void queue_free(struct queue *queue);

/* Whether the next small append is sure of its memory, within a limit. */
bool queue_secure_memory(struct queue *queue);

/* Whether the segment cannot take another byte. */
static inline bool queue_is_at_segment_end(const struct segment *segment)
{
    return segment->length + FRAME_HEADER >= segment->size;
}

/* Starts an empty segment, whose file is still called `spare`. False if memory ran out. */
bool queue_begin_segment(struct queue *queue, struct segment *segment, struct file_name spare,
                         struct segment_header header);
/* The usual case, done quickly: copies both to the open batch, if they fit in the chunk that is
 * being filled and in the segment. */
bool queue_add_whole(struct queue *queue, struct segment *segment, struct text head,
                     struct text body);
/* Adds the first of the bytes to the open batch, in a segment that is not filled. Returns how many,
 * which is 0 if memory ran out. */
size_t queue_add(struct queue *queue, struct segment *segment, struct text bytes, bool is_pinned);
void queue_end_batch(struct queue *queue);

/* Moves all chunks to the end of `to`. No batch may be open. */
void queue_take(struct queue *queue, struct list *to);
/* Takes back a list of chunks that are no longer needed. */
void queue_release(struct queue *queue, struct list *chunks);
