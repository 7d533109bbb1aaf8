/* One line of a dump. */
#pragma once

#include "../client/job.h"
#include "../util/json.h"

/* The first and last lines of a dump, by which restore knows one that was cut short. They have a
 * "tube" as every line does, so that a jq filter on it needs no special case. */
#define DUMP_BEGIN "{\"dump\":\"begin\",\"tube\":\"\"}\n"
#define DUMP_END "{\"dump\":\"end\",\"tube\":\"\"}\n"

struct record {
    enum {
        RECORD_JOB,
        RECORD_TUBE, /* a pause, a policy or both */
        RECORD_KEY,  /* an idempotency key that is remembered after its job's deletion */
        RECORD_BEGIN,
        RECORD_END,
        RECORD_NOTHING, /* a begin or end line that a jq filter has emptied */
    } kind;
    struct job job;  /* for a tube or a key, only the tube's name */
    nanos duration;  /* what is left of the pause, or of the key's time */
    json_t *policy;  /* fit for a policy_change, or NULL */
    const char *key; /* of RECORD_KEY */

    json_t *parsed;
    struct buffer decoded[2]; /* the body, and the note */
    char error[256];
    bool spans_lines; /* the error is that the input is not one record a line */
};

/* These append one line. `policy` may be NULL. For a job, see line.h. */
void record_write_tube(struct buffer *to, const char *tube, nanos pause, json_t *policy);
void record_write_key(struct buffer *to, const char *tube, struct text key, nanos time_left);

struct record record_new(struct memory *memory);
void record_free(struct record *record);

/* False, with `error` set, if the line, which is not empty, is bad. What it gives lasts until the
 * next read, and while the line does. */
bool record_read(struct record *record, struct text line);
