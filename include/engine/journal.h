/* What the engine tells a store, and asks of it.
 *
 * Each call describes an outcome, after the fact. A passive engine makes the same calls while
 * records are applied to it; the store then only keeps count, and writes nothing. */
#pragma once

#include "base/histogram.h"

#include <stdbool.h>
#include <stddef.h>

struct job;

/* Anything besides a job that has a record of its own. */
struct journal_item {
    enum item_kind { ITEM_TUBE, ITEM_POLICY, ITEM_KEY } kind;
    uint64_t store_data[3]; /* the store's own; starts as zeros */
};

/* Why a change has, or may lack, room on a full disk. */
enum journal_need {
    NEED_AGREED,   /* has_room has just said that there is room for it */
    NEED_DELETION, /* it is part of a job's deletion, for which room is always kept */
    NEED_OPTIONAL, /* it happens by itself and cannot be refused, so it may go unrecorded */
};

struct job_change {
    enum journal_need need;
    uint64_t old_text_size; /* job_text_size before the change */
    bool with_note;         /* the note changed too */
};

struct journal_stats {
    uint64_t oldest_file, current_file;
    uint64_t records_migrated, records_written;
    struct histogram sync_time;
};

struct journal {
    /* Asked before a change that a client can be refused. The job is about to be put, and has its
     * tube. Any other change writes that many small records, and a note of that size. */
    bool (*has_room_for_job)(struct journal *journal, const struct job *job);
    bool (*has_room)(struct journal *journal, size_t records, size_t note_size);
    /* Whether a body of this size would be taken now, as far as it knows. It changes nothing. */
    bool (*would_take_put)(const struct journal *journal, uint32_t size);

    void (*job_added)(struct journal *journal, struct job *job);
    /* Not told: a delay running out, and a reservation that is not kept across a restart. */
    void (*job_changed)(struct journal *journal, struct job *job, struct job_change change);
    /* The last look at the job. If its key outlives it, item_changed follows. */
    void (*job_removed)(struct journal *journal, struct job *job);

    /* The item is new, or has changed. */
    void (*item_changed)(struct journal *journal, struct journal_item *item,
                         enum journal_need need);
    /* Its last record is no longer needed, and no other is to be written. It may be an item whose
     * changes all went unrecorded. */
    void (*item_removed)(struct journal *journal, struct journal_item *item);

    /* The number of the log's segment that has the job's record. */
    uint64_t (*segment_of)(const struct journal *journal, const struct job *job);
    /* It has been moved in memory, with its `store_data`. `old` may not be read. */
    void (*item_moved)(struct journal *journal, const struct journal_item *old,
                       struct journal_item *item);

    /* Every reservation is recorded, and kept across a restart. */
    bool keeps_reservations;
    /* No reply may show a change that is not committed, so all of them wait. */
    bool holds_all_replies;

    /* The bytes of large jobs that clients are still sending, so that room can be made early. */
    uint64_t arriving;

    /* The store keeps the rest up to date. Positions only rise. */
    uint64_t appended;     /* the position just after the last change told */
    uint64_t committed;    /* changes up to here may be acknowledged */
    uint64_t committed_id; /* ids up to here will never be issued again, so they may be shown */
    bool congested;        /* too much is waiting for the disk: hold off making more changes */
    struct journal_stats stats;
};
