/* The list of the log's segments, oldest first. It does no I/O. */
#pragma once

#include "base/memory.h"
#include "file_name.h"
#include "wal/log.h"

enum { SEGMENT_MIN_SIZE = 4096 };

/* A place in the files, which means the same after a restart. */
struct position {
    uint64_t segment, offset;
};

static inline bool position_before(struct position a, struct position b)
{
    return a.segment < b.segment || (a.segment == b.segment && a.offset < b.offset);
}

/* Also a spare, which is a segment to be. */
struct segment {
    struct segment *next;
    struct file_name name;
    uint64_t size;           /* how much is allocated */
    uint64_t length;         /* how much is used */
    uint64_t start;          /* the sizes of all before it: see struct log_position */
    struct position dead_at; /* once it is not needed: what must be durable before it may go */
};

/* All zero is an empty list. */
struct segments {
    struct segment *oldest, *current;
    struct segment *first_needed;   /* those before it are dead */
    struct segment *first_unsynced; /* those before it are durable */
};

/* NULL if memory ran out. */
struct segment *segment_new(struct memory *memory, struct file_name name, uint64_t size);
/* Frees it and all that follow it. Takes NULL. */
void segment_free_chain(struct memory *memory, struct segment *segment);

/* Takes over a segment that has the next number, as the current one. */
void segments_add(struct segments *segments, struct segment *segment);
/* Hands over the oldest, which must be dead. */
struct segment *segments_take_oldest(struct segments *segments);

/* Marks those before `number` dead. */
void segments_trim(struct segments *segments, uint64_t number);
void segments_mark_synced(struct segments *segments, struct position synced);

/* The rest need a current segment. */

static inline struct position segments_end(const struct segments *segments)
{
    return (struct position){segments->current->name.number, segments->current->length};
}

static inline struct log_position segments_log_end(const struct segments *segments)
{
    const struct segment *current = segments->current;
    return (struct log_position){current->name.number, current->start,
                                 current->start + current->length};
}

static inline bool segments_have_dead(const struct segments *segments)
{
    return segments->oldest != segments->first_needed;
}
