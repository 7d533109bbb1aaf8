/* What a cluster asks of its database. libpq answers in the server, and a model in the simulation.
 *
 * Each channel carries one request at a time. A request is one transaction. One that fails may
 * still take effect, even later, so each is safe to repeat. */
#pragma once

#include "postgres/cluster.h"
#include "row.h"

enum channel {
    CHANNEL_LOG,    /* reads, takes and appends */
    CHANNEL_ROSTER, /* reports */
    CHANNEL_SWEEP,
    CHANNEL_COUNT,
};

enum request_kind {
    REQUEST_READ,
    /* Adds the row, if its writer and epoch are the queue's and the row before it is there. If the
     * row is there already it is written again, so that success always means a clean commit. */
    REQUEST_APPEND,
    /* If the log still ends with `head`, drops any draft and gives the queue to the row's writer
     * and epoch. Then it appends, in any case. */
    REQUEST_TAKE,
    REQUEST_REPORT,
    REQUEST_SWEEP,
};

enum request_outcome {
    REQUEST_DONE,
    REQUEST_REFUSED, /* an append or a take did nothing, and never will */
    REQUEST_FAILED,
    REQUEST_TOO_NEW, /* the tables are a later release's */
};

/* The answer comes from one snapshot of the database. */
struct read_request {
    uint64_t from;  /* a position, or 0 for the tip's `first` */
    uint64_t bytes; /* rows that begin within this many are read, but none after the tip */

    /* The last row, and the last that is no draft. Of their data there is only the length. */
    struct row head, tip;
    const struct row *rows; /* until the channel's next request */
    size_t row_count;
};

struct write_request {
    struct row row;
    uint64_t previous_position;
    uint64_t head; /* a checksum, or 0 for an empty log */
};

struct member {
    uint64_t id;
    uint64_t position; /* that it will read next, or 0 */
    struct cluster_server server;
};

/* Makes the queue, with this key, if there is none. Lists `self`, unless it has no address; or
 * takes it off the list, if it is FENCED. */
struct report_request {
    struct member self;
    unsigned char key[CLUSTER_KEY_SIZE]; /* the answer is the queue's */

    nanos clock;                 /* the database's, at some time between these two: */
    nanos asked_at, answered_at; /* on the engine's clock */
    char local_host[CLUSTER_ADDRESS_SIZE];
    size_t member_count;
    struct member members[CLUSTER_MAX_SERVERS]; /* the least silent, by address and then silence */
};

/* Deletes the rows before this position, but none from the tip's `first` on. */
struct sweep_request {
    uint64_t before;
    bool vacuums; /* and has the database reuse their room now */
};

struct request {
    enum request_kind kind;
    union {
        struct read_request read;
        struct write_request write;
        struct report_request report;
        struct sweep_request sweep;
    };
    enum request_outcome outcome;
    char error[CLUSTER_PROBLEM_SIZE]; /* if it failed */
};

struct database {
    /* The request is the database's until `collect` is true, which it is once. */
    void (*start)(struct database *database, enum channel channel, struct request *request);
    bool (*collect)(struct database *database, enum channel channel);
    /* Tries a last report, unless that is NULL. False if a request has not ended, so that its
     * memory must stay. */
    bool (*close)(struct database *database, struct request *farewell);
};

/* What cluster_open, or the simulation, gives a new cluster. */
struct cluster_setup {
    struct database *database;
    const char *version;
    struct log *import;
    bool spins;
    uint64_t id;                         /* random, and above SUCCESSOR_ANYONE */
    unsigned char key[CLUSTER_KEY_SIZE]; /* random */
    uint64_t segment_size;
    int records_per_turn; /* that a standby applies */
    uint64_t row_size;    /* batches are joined up to this, and rows are read this much at a time */
};

/* Takes over the database and the import, unless memory runs out and it returns NULL. */
struct cluster *cluster_new(const struct cluster_setup *setup);
