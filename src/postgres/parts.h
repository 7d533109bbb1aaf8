/* The cluster's parts. None does I/O or reads a clock, so tests/postgres can simulate them all.
 *
 *   cluster    is the store's log, and passes the others' requests to the database
 *   follower   reads the log, and decides when to take over
 *   import     reads a -b directory in the log's place
 *   writer     makes rows of batches, and commits them one at a time
 *   roster     lists the servers, and reads the database's clock
 *   sweeper    deletes the rows that nobody needs
 *   segments   knows where each segment begins
 *
 * Safety rests on two conditions, which the database checks (database.h). An append needs the
 * writer's epoch to be the queue's. A takeover needs the log to end with the last row that the new
 * writer has seen, so it has nothing left to read, and loses to a server that is merely slow. Times
 * only decide when to try. */
#pragma once

#include "base/list.h"
#include "database.h"
#include "wal/pacer.h"

#define HEARTBEAT_INTERVAL (100 * MILLISECOND)

struct segments {
    struct log_position *starts; /* oldest first */
    size_t count, capacity;
};

struct follower {
    struct log_consumer *consumer;
    bool has_clock, has_caught_up, has_records;
    nanos read_at; /* when the next read is due */
    nanos answered_at;
    uint64_t lag;
    nanos still_for;   /* how long it has watched the log stand still */
    nanos drifted_for; /* how long its clock has differed from the active server's */

    /* The answer that is being applied, or NULL. No other read starts meanwhile. */
    const struct read_request *read;
    size_t rows_applied;
    struct log_batch rest; /* of the next row, if that has been begun */
};

struct writer {
    struct list rows;         /* of struct pending_row, oldest first; none is committed */
    struct pending_row *open; /* the last of them, while it takes more batches */
    uint64_t epoch;
    uint64_t first_epoch;  /* the epoch in which it took over */
    nanos since;           /* when it took over, on the log's clock */
    uint64_t first, flags; /* these three go into each row */
    nanos clock_skew;
    uint64_t successor;     /* once a handover has been asked for */
    bool has_ended;         /* the handover's row is made, and later changes are dropped */
    bool was_refused;       /* a row was refused, and it has yet to find out why */
    uint64_t backlog_limit; /* while the log is stalled */
    bool has_overflowed;    /* changes are dropped, until a draft makes up for them */
    nanos heartbeat_at, committed_at;
    struct pacer pacer;
    nanos write_due; /* 0 unless the pacer has put the open row off */
};

struct roster {
    size_t member_count;
    struct member members[CLUSTER_MAX_SERVERS];
    nanos report_at, answered_at;
    bool is_listed;

    /* The database's clock minus the engine's lies within `clock_error` of this. */
    nanos clock_offset, clock_error;
    uint64_t clock_samples;
};

struct sweeper {
    nanos sweep_at;
    /* The rows before these positions may be deleted, have been, and have been vacuumed. */
    uint64_t sweepable, swept, vacuumed;
};

struct import {
    struct log *source; /* until it has been read, or found needless */
    bool is_unsaved;    /* it has been read, and is not all committed yet */
    struct log_position end;
    uint64_t next_id, fingerprint;
};

struct channel_state {
    struct request request;
    bool is_busy, has_failed;
    nanos started_at, retry_at;
    char error[CLUSTER_PROBLEM_SIZE];
};

struct cluster {
    struct cluster_setup setup;
    struct cluster_state state;
    char address[CLUSTER_ADDRESS_SIZE];
    struct channel_state channels[CHANNEL_COUNT];
    struct request farewell;
    struct roster roster;
    struct import import;

    struct row head;    /* the database's last row, when last seen */
    bool has_gone_back; /* the database has lost rows, and `head` has not moved since */
    uint64_t highest_epoch;
    enum cluster_hint hint;
    nanos hint_until;
    uint64_t failed_loads; /* in a row */

    /* A request can outlast the log that made it. The rows that it may point to are kept until it
     * ends, and its answer is dropped. */
    bool is_request_stale;
    struct list stale_rows;

    /* The rest starts afresh with each log. */
    bool has_log, has_failed;
    struct log log;
    struct row last; /* applied or committed; of its data there is only the length */
    struct segments segments;
    struct follower follower;
    struct writer writer;
    struct sweeper sweeper;
};

static inline struct cluster *cluster_of(const struct log *log)
{
    return container_of(log, struct cluster, log);
}

static inline bool cluster_is_writing(const struct cluster *cluster)
{
    return cluster->state.role == CLUSTER_ACTIVE || cluster->state.role == CLUSTER_HANDING_OVER;
}

/* Each part's `ask` fills in a request, if one is due, and `take` takes the answer to it. */

bool follower_ask(struct cluster *cluster, struct request *request);
void follower_take(struct cluster *cluster, const struct read_request *read);
/* Applies some more of the last answer. Once all is applied, it may begin to take over. */
void follower_apply(struct cluster *cluster);

/* For a follower that has read the whole log: reads the source, if there is one and the queue is
 * new. False if the follower may not take over yet. */
bool import_settle(struct cluster *cluster);
/* Ends the server, since the queue has records that an import would overwrite. */
void import_refuse(struct cluster *cluster);

/* Makes the row that takes the queue over, from the head last seen. With `rewrites` it begins a
 * draft, into which the store is to copy the whole state. */
void writer_take_over(struct cluster *cluster, bool rewrites);
bool writer_ask(struct cluster *cluster, struct request *request);
void writer_take(struct cluster *cluster, const struct request *request);
/* Sets the log's `is_stalled`, and keeps its backlog within a limit. No batch may be open. */
void writer_check_backlog(struct cluster *cluster);
nanos writer_next_turn(const struct cluster *cluster);
void writer_free_rows(struct list *rows);
/* These four are the log's methods. */
void writer_append(struct log *log, struct text head, struct text body);
void writer_end_batch(struct log *log);
bool writer_roll(struct log *log, uint64_t bytes);
void writer_trim(struct log *log, uint64_t segment);

bool sweeper_ask(struct cluster *cluster, struct request *request);
void sweeper_take(struct cluster *cluster, const struct sweep_request *sweep);

bool roster_ask(struct cluster *cluster, struct request *request);
void roster_take(struct cluster *cluster, const struct report_request *report);
void roster_ask_to_leave(const struct cluster *cluster, struct request *request);
/* Notes the database's last row, and so who is active. */
void roster_see_head(struct cluster *cluster, const struct row *head);
void roster_set_role(struct cluster *cluster, enum cluster_role role);
/* Whether it is another server, which is not active and has reported lately. */
bool roster_is_following(const struct cluster *cluster, const struct member *member);
/* A standby that has caught up, at that address unless it is NULL; or NULL. */
const struct member *roster_find_successor(const struct cluster *cluster, const char *address);
bool roster_knows_clock(const struct roster *roster);
/* By how much, at the least, the log's clock differs from the database's plus `skew`. */
nanos roster_clock_drift(const struct cluster *cluster, nanos skew);

/* The log goes on in this segment, from this position. */
void segments_begin(struct cluster *cluster, uint64_t segment, uint64_t position);
/* Forgets those that begin before the position, but never the current one. */
void segments_drop_before(struct cluster *cluster, uint64_t position);
/* Where the first segment with at least this number begins. */
uint64_t segments_find(const struct segments *segments, uint64_t segment);

/* Logs the cause, and has store_turn fail. */
__attribute__((format(printf, 2, 3))) void cluster_fail(struct cluster *cluster, const char *format,
                                                        ...);
