/* One line of a dump: a job, or settings of a tube. */
#pragma once

#include "job.h"

struct record {
    enum { RECORD_JOB, RECORD_TUBE } kind;
    struct job job; /* of a tube, only the name */
    nanos pause;
    json_t *policy; /* valid keys with their values, or NULL */

    json_t *parsed;
    struct buffer decoded;
    char error[256];
};

/* These append one line. `policy` may be NULL. */
void record_write_job(struct buffer *to, const struct job *job);
void record_write_tube(struct buffer *to, const char *tube, nanos pause, json_t *policy);

struct record record_new(struct memory *memory);
void record_free(struct record *record);

/* False, with `error` set, if the line is bad. What it gives lasts until the next read, and while
 * the line does. */
bool record_read(struct record *record, struct text line);
