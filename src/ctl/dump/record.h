/* One line of a dump: a job, or settings of a tube. */
#pragma once

#include "../client/job.h"
#include "../util/json.h"

struct record {
    enum { RECORD_JOB, RECORD_TUBE } kind;
    struct job job; /* of a tube, only the name */
    nanos pause;
    json_t *policy; /* valid keys with their values, or NULL */

    json_t *parsed;
    struct buffer decoded;
    char error[256];
};

/* Appends one line. `policy` may be NULL. For a job, see line.h. */
void record_write_tube(struct buffer *to, const char *tube, nanos pause, json_t *policy);

struct record record_new(struct memory *memory);
void record_free(struct record *record);

/* False, with `error` set, if the line is bad. What it gives lasts until the next read, and while
 * the line does. */
bool record_read(struct record *record, struct text line);
