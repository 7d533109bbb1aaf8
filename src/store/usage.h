/* Segment usage: which segment holds the record that each job and item depends on, and how much of
 * the log is still needed. It does no I/O.
 *
 * A job's or an item's weight is the room that a fresh copy of its record would take. The sum of
 * the weights is the live bytes. A job has only its `store_tag` to spare, which holds the low bits
 * of its segment's number, and the part of its weight that is not text. To find a segment's jobs,
 * there are the ranges of ids that were added to it. */
#pragma once

#include "base/buffer.h"
#include "engine/engine.h"
#include "wal/log.h"

enum { USAGE_SEGMENT_BITS = 22 };

/* Ids from `first` to `last`, some of which may be of jobs that are gone or elsewhere. */
struct id_range {
    uint64_t first, last;
};

struct segment_usage {
    struct segment_usage *next;
    struct log_position start; /* of its first batch */
    uint64_t copy_room;        /* see struct usage */
    uint64_t growth;

    uint64_t job_count;
    struct id_range range; /* the latest, or all zero; it and `ranges` cover every job here */
    struct buffer ranges;  /* of struct id_range */
    struct list items;     /* of struct item_usage */
};

/* What the store keeps in an item's `store_data`. All zero until the item is added. */
struct item_usage {
    struct list link;
    uint64_t weight;
};

struct usage {
    struct memory *memory;
    struct radix by_number;
    struct segment_usage *oldest, *current;

    uint64_t live;
    uint64_t deletion_room; /* the most that deleting every job can take */

    /* Compaction must copy what a segment holds before it gets the segment's room back. To get
     * through them all, it needs to start with the sum of these two. */
    uint64_t copy_room; /* the most that any one segment needs, as it was written */
    uint64_t growth;    /* by how much jobs have grown since */
};

void usage_free(struct usage *usage);

/* Says where the next batch begins. Only the first call can fail, for lack of memory. Later ones
 * then go on counting in the same segment, which is safe. */
bool usage_enter(struct usage *usage, struct log_position position);
/* Says that a batch of the current segment lies between these positions, which may raise
 * `copy_room`. Its copy might begin at the very end of a segment of `segment_size`. */
void usage_add_batch(struct usage *usage, uint64_t start, uint64_t end, uint64_t segment_size);
/* Says that a copy of the last batch would be this much larger. */
void usage_add_growth(struct usage *usage, uint64_t bytes);

/* Forgets the oldest segments, as long as they hold nothing. */
void usage_drop_empty(struct usage *usage);

/* An `add` says that the current segment has the record. `size` is that of a whole record. */

void usage_add_job(struct usage *usage, struct job *job, uint64_t size);
void usage_change_job(struct usage *usage, struct job *job, uint64_t old_text_size, uint64_t size);
void usage_remove_job(struct usage *usage, const struct job *job);

/* These take an item whether or not it has been added. */
void usage_add_item(struct usage *usage, struct journal_item *item, uint64_t size);
void usage_remove_item(struct usage *usage, struct journal_item *item);
void usage_relink_item(const struct journal_item *old, struct journal_item *item);

uint64_t usage_job_weight(const struct job *job);
/* The room that is kept for deleting the job. */
uint64_t usage_deletion_room(const struct job *job);
struct segment_usage *usage_segment_of(const struct usage *usage, const struct job *job);

/* An item whose record is in the segment, or NULL. */
struct journal_item *usage_find_item(const struct segment_usage *segment);
/* A job whose record is in the segment, which must have one. Calls are quick if each job is then
 * removed. Returns NULL, to be called again, once it has used up `budget` on other jobs. */
struct job *usage_find_job(struct segment_usage *segment, const struct engine *engine, int *budget);
