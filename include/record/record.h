/* Records: each says what became of one job or item. They know nothing of files or databases.
 * doc/formats.md has the format.
 *
 * Instants are stored as wall time. Wherever it appears, `wall_offset` is the wall clock minus the
 * engine's, modulo 2^64. */
#pragma once

#include "engine/restore.h"

enum {
    /* The most that any record but a whole job's takes, not counting a note. */
    RECORD_MAX = 1024,
    RECORD_DELETE_MAX = 14,
};

/* No real id or duration comes near this, and sums of them do not overflow. */
#define RECORD_NUMBER_MAX ((uint64_t)1 << 62)

/* Writing. Each writer needs room for the bound given, and returns the end of what it wrote. A
 * record shows where it ends, so several can follow one another in a batch. */

/* With the body. */
uint64_t record_job_bound(const struct job *job);
/* Writes all but the body, which is to follow. */
char *record_write_job(char *to, const struct job *job, nanos wall_offset);

size_t record_change_bound(const struct job *job, struct job_change change);
char *record_write_change(char *to, const struct job *job, struct job_change change,
                          nanos wall_offset);

/* The most that deleting the job can write, wherever it is by then: RECORD_DELETE_MAX, and the
 * record of a key that outlives it. It never changes while the job lives. */
size_t record_deletion_bound(const struct job *job);
char *record_write_delete(char *to, uint64_t id);

/* At most RECORD_MAX. */
size_t record_item_bound(const struct journal_item *item);
char *record_write_item(char *to, const struct engine *engine, const struct journal_item *item,
                        nanos wall_offset);

/* Reading. */

enum record_type {
    RECORD_NOTHING, /* a later release's, and safe to skip */
    RECORD_JOB,     /* all of a job */
    RECORD_STATUS,  /* the part of a job that changes */
    RECORD_DELETE,
    RECORD_TUBE,   /* a pause, and how far a rate has been used */
    RECORD_POLICY, /* all that is set for a tube or a pattern */
    RECORD_KEY,    /* a key is remembered, and its job is gone */
    /* Only in format 1. */
    RECORD_START,
    RECORD_TUBE_AND_POLICY,
};

/* A record that has been read. Its texts are borrowed, and its instants on the engine's clock. */
struct record {
    enum record_type type;
    /* A status has only the id, tube and status, and the note if that changed. A deletion has the
     * id, and a key the id, tube and key. The others have their name in `tube`. */
    struct stored_job job;
    /* These are set only in the records that have them. */
    struct stored_tube tube;
    struct stored_policy policy;
    nanos key_deadline, key_time_left;
    uint64_t previous_length; /* in a start, of the file before; the id is the next to be issued */
};

enum record_verdict {
    RECORD_IS_SOUND,
    RECORD_IS_DAMAGED,
    RECORD_IS_TOO_NEW, /* it has something from a later release that is not safe to skip */
};

/* Takes one record off the front of `bytes`. */
enum record_verdict record_read(struct record *record, struct text *bytes, nanos wall_offset);
/* False unless the bytes are exactly one record of format 1. */
bool record_read_format_1(struct record *record, struct text bytes, nanos wall_offset);

/* A wall time on the engine's clock, kept within the range that the engine can reckon with. */
nanos record_instant(uint64_t wall, nanos wall_offset);

/* Puts what a record says into a passive engine, whose next id then lies beyond the record's. False
 * if memory ran out. A record about a job that is not there is no error: the job's own record has
 * been compacted away, and the job deleted or written again since. */
bool record_apply(struct engine *engine, struct record *record);
