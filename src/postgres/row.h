/* A row of the log: whole batches, and what a server needs to know besides.
 *
 * Each row holds the checksum of the one before, so the last row's checksum stands for the whole
 * history. That is how a gap shows, and a database that has taken back commits. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

enum {
    /* What a row counts for beyond its data: about its room in the table and the index. */
    ROW_OVERHEAD = 160,
    ROW_FIRST_POSITION = 1,
    ROW_NUMBER_COUNT = 12,

    ROW_IS_DRAINING = 1 << 0,

    /* No server has this id. */
    SUCCESSOR_ANYONE = 1,
};

/* The part of the flags that is the fingerprint of the directory that was imported, or 0. */
#define ROW_IMPORT_UNIT ((uint64_t)1 << 16)
#define ROW_IMPORT_MASK (~(ROW_IMPORT_UNIT - 1))

/* All zero stands for no row. */
struct row {
    union {
        struct {
            uint64_t position; /* the log's count of bytes where the row begins */
            uint64_t epoch;
            uint64_t writer;   /* the id of the server whose epoch that is */
            uint64_t previous; /* the checksum of the row before, or 0 where a log begins */
            /* The position from which the rows up to this one hold the whole state. It is 0 in a
             * draft, which only counts once a row that is no draft follows. */
            uint64_t first;
            uint64_t segment;
            uint64_t next_id;
            nanos instant;    /* on the log's clock */
            nanos clock_skew; /* the log's clock minus the database's, modulo 2^64 */
            uint64_t flags;
            uint64_t successor; /* in a handover, the id of the server that is to take over */
            uint64_t checksum;  /* of all the rest */
        };
        uint64_t numbers[ROW_NUMBER_COUNT]; /* in the order of the table's columns */
    };
    struct text data;
};

static inline uint64_t row_end(const struct row *row)
{
    return row->position == 0 ? ROW_FIRST_POSITION
                              : row->position + ROW_OVERHEAD + row->data.length;
}

/* Never 0. */
uint64_t row_checksum(const struct row *row);
