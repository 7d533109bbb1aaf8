/* What the engine tells a store, and asks of it. Each call describes an outcome, after the fact. */
#pragma once

#include "base/histogram.h"
#include "base/list.h"

#include <stdint.h>

struct job;
struct key;
struct tube;

/* In a tube or a key: the journal's own note of where it keeps that. Starts unlinked and zero. */
struct journal_slot {
    struct list link;
    uint64_t weight;
};

struct journal_stats {
    uint64_t oldest_file, current_file;
    uint64_t records_migrated, records_written;
    struct histogram sync_time;
};

struct journal {
    /* Asked before a change that a client can be refused. `job` is the one about to be put, with
     * its tube set; NULL stands for any other change. Reserving, deleting and whatever happens by
     * itself are never asked for: the store keeps room for those. */
    bool (*has_room)(struct journal *journal, const struct job *job);

    void (*job_added)(struct journal *journal, struct job *job);
    /* A delay running out is not a change: the deadline was already told. */
    void (*job_changed)(struct journal *journal, struct job *job);
    /* The job is now in another tube, and the rest of it may have changed too. */
    void (*job_moved)(struct journal *journal, struct job *job, const struct tube *from);
    /* The last look at the job, and at its tube. */
    void (*job_removed)(struct journal *journal, struct job *job);

    /* Its pause or policy changed. A tube has neither by the time it goes away. */
    void (*tube_changed)(struct journal *journal, struct tube *tube);

    /* A key outlives its job, told just after job_removed; later it expires or is reused. */
    void (*key_remembered)(struct journal *journal, struct key *key);
    void (*key_forgotten)(struct journal *journal, struct key *key);

    /* The store keeps the rest up to date. Positions only rise. */
    uint64_t appended;     /* the position just after the last change told */
    uint64_t committed;    /* changes up to here may be acknowledged */
    uint64_t committed_id; /* ids up to here will never be issued again, so they may be shown */
    bool congested;        /* too much is waiting for the disk: hold off making more changes */
    struct journal_stats stats;
};
