/* Records: each says what became of one job, tube or key. They know nothing of files. */
#pragma once

#include "engine/restore.h"

/* Stored by number. */
enum record_type {
    RECORD_START = 1, /* opens a stretch of records */
    RECORD_JOB,       /* all of a job */
    RECORD_STATUS,    /* the part of a job that changes */
    RECORD_DELETE,
    RECORD_TUBE, /* a tube's pause and policies */
    RECORD_KEY,  /* a job is deleted, and its key remembered */
};

/* The most that a record takes. */
enum {
    RECORD_START_MAX = 19,
    RECORD_DELETE_MAX = 10,
    RECORD_KEY_BASE = 29, /* without its names */
    RECORD_JOB_BASE = 96, /* without its names and body */
    RECORD_STATUS_MAX = RECORD_JOB_BASE + NAME_MAX_LENGTH,
    RECORD_TUBE_BASE = 20 + 10 * POLICY_KEY_COUNT, /* without its names */
    RECORD_MAX = 512,                              /* any, without a body */
};

/* No real id or duration comes near this, and sums of them do not overflow. */
#define RECORD_NUMBER_MAX ((uint64_t)1 << 62)

/* A record that has been read. Its texts are borrowed, and its instants on the engine's clock. */
struct record {
    enum record_type type;
    uint64_t id;      /* of the job; in a start, the next to be issued */
    struct text tube; /* in a status, empty if it has not changed */
    struct text key;
    union {
        uint64_t previous_length; /* start: of the stretch before */
        struct {                  /* job, status */
            struct job_status status;
            nanos created, key_span;
            uint32_t ttr;
            struct text body;
        };
        struct { /* tube */
            nanos pause, paused_until;
            uint64_t policies[POLICY_KEY_COUNT];
            struct text dead_letter;
        };
        struct { /* key */
            nanos key_deadline, key_time_left;
        };
    };
};

/* Instants are stored as wall time; store.h says what `wall_offset` is. The writers return the end
 * of what they wrote. */

char *record_write_start(char *to, uint64_t next_id, uint64_t previous_length);
/* The body is to follow. */
char *record_write_job(char *to, const struct job *job, nanos wall_offset);
char *record_write_status(char *to, const struct job *job, bool with_tube, nanos wall_offset);
char *record_write_delete(char *to, uint64_t id);
char *record_write_tube(char *to, const struct tube *tube, nanos wall_offset);
char *record_write_key(char *to, const struct key *key, nanos now, nanos deadline,
                       nanos wall_offset);

/* False unless the bytes are one record that the engine can take. */
bool record_read(struct record *record, struct text bytes, nanos wall_offset);

/* A wall time on the engine's clock, kept within the range that the engine can reckon with. */
nanos record_instant(uint64_t wall, nanos wall_offset);
