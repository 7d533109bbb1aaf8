/* Encodes records into the log's open batch, and keeps the segment usage in step with that.
 *
 * Whoever calls it has made sure of the room. A large body is not copied: its job stays pinned
 * until the batch is committed. */
#pragma once

#include "record/record.h"
#include "usage.h"

struct appender {
    struct engine *engine;
    struct log *log;
    struct usage *usage;

    uint64_t batch_start; /* equal to the log's end while no batch is open */
    uint64_t records;     /* how many it has appended */
    struct buffer pins;   /* of struct pin, oldest first */
    char scratch[8 * RECORD_MAX + 4096];
};

/* The size of the record that it would write. */
uint64_t appender_measure_job(struct appender *appender, const struct job *job);
uint64_t appender_measure_item(struct appender *appender, const struct journal_item *item);

/* These two also add what they write to the usage. */
void appender_write_job(struct appender *appender, struct job *job);
void appender_write_item(struct appender *appender, struct journal_item *item);

void appender_write_change(struct appender *appender, const struct job *job,
                           struct job_change change);
void appender_write_deletion(struct appender *appender, uint64_t id);

/* Does nothing if no batch is open. */
void appender_end_batch(struct appender *appender);
/* Notes where the log now ends, after a load or a roll has moved that. False if memory ran out. */
bool appender_follow_log(struct appender *appender);

/* Unpins the jobs of the batches that end by this count. */
void appender_unpin(struct appender *appender, uint64_t committed);
