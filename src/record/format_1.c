/* Reads the records that 2.0.0 wrote. Their fields have fixed places: see doc/formats.md. */
#include "base/codec.h"
#include "fields.h"

enum { OLD_START = 1, OLD_JOB, OLD_STATUS, OLD_DELETE, OLD_TUBE, OLD_KEY };

/* A status starts with one byte: the state, and which of the fields that are mostly zero follow. */
enum { STATE_MASK = 3, HAS_DELAY = 4, HAS_TTL_START = 8, HAS_COUNTS = 16, FLAGS_END = 32 };

static uint32_t take_count(struct decoder *from)
{
    return (uint32_t)take_number(from, UINT32_MAX);
}

static nanos take_duration(struct decoder *from)
{
    return take_number(from, RECORD_DURATION_MAX);
}

static nanos take_instant(struct decoder *from, nanos wall_offset)
{
    return record_instant(take_u64(from), wall_offset);
}

static void take_status(struct decoder *from, struct job_status *status, nanos wall_offset)
{
    unsigned flags = take_byte(from);
    from->failed |= flags >= FLAGS_END;
    status->state = flags & STATE_MASK;
    status->priority = take_count(from);

    if (status->state == JOB_DELAYED)
        status->deadline = take_instant(from, wall_offset);
    if (status->state == JOB_BURIED)
        status->burial = take_number(from, RECORD_NUMBER_MAX);
    if (flags & HAS_DELAY)
        status->delay = take_duration(from);
    if (flags & HAS_TTL_START)
        status->ttl_start = take_instant(from, wall_offset);
    for (int counter = 0; flags & HAS_COUNTS && counter <= JOB_ATTEMPTS; counter++)
        status->counts[counter] = take_count(from);

    /* Every reservation was recorded, and none was kept. */
    if (status->state == JOB_RESERVED) {
        status->state = JOB_READY;
        status->counts[JOB_RESERVES] -= status->counts[JOB_RESERVES] > 0;
    }
}

static void take_job(struct decoder *from, struct stored_job *job, nanos wall_offset)
{
    job->tube = take_name(from);
    take_status(from, &job->status, wall_offset);
    job->created = take_instant(from, wall_offset);
    job->ttr = take_count(from);
    job->key = take_name(from);
    job->key_span = job->key.length > 0 ? take_duration(from) : 0;
    job->body = take_bytes(from, from->rest.length);
}

static void take_tube(struct decoder *from, struct record *record, nanos wall_offset)
{
    struct policy_settings *settings = &record->policy.settings;

    record->job.tube = take_name(from);
    record->tube.pause = take_duration(from);
    record->tube.paused_until = record->tube.pause > 0 ? take_instant(from, wall_offset) : 0;
    while (from->rest.length > 0 && !from->failed) {
        unsigned key = take_byte(from);
        if (key > POLICY_UNIQUE) {
            from->failed = true;
        } else if (key == POLICY_DEAD_LETTER) {
            settings->dead_letter = take_name(from);
            settings->values[key] = 1;
        } else {
            settings->values[key] = take_number(from, RECORD_NUMBER_MAX);
        }
    }
    settings->rate_period = settings->values[POLICY_RATE] ? SECOND : 0;
}

bool record_read_format_1(struct record *record, struct text bytes, nanos wall_offset)
{
    struct decoder from = {.rest = bytes};
    struct stored_job *job = &record->job;
    unsigned type = take_byte(&from);

    *record =
        (struct record){.job.id = type == OLD_TUBE ? 0 : take_number(&from, RECORD_NUMBER_MAX)};
    switch (type) {
    case OLD_JOB:
        record->type = RECORD_JOB;
        take_job(&from, job, wall_offset);
        break;
    case OLD_STATUS:
        record->type = RECORD_STATUS;
        job->tube = take_name(&from);
        take_status(&from, &job->status, wall_offset);
        break;
    case OLD_DELETE:
        record->type = RECORD_DELETE;
        break;
    case OLD_TUBE:
        record->type = RECORD_TUBE_AND_POLICY;
        take_tube(&from, record, wall_offset);
        break;
    case OLD_KEY:
        record->type = RECORD_KEY;
        job->tube = take_name(&from);
        job->key = take_name(&from);
        record->key_deadline = take_instant(&from, wall_offset);
        record->key_time_left = take_duration(&from);
        break;
    case OLD_START:
        record->type = RECORD_START;
        record->previous_length = take_number(&from, RECORD_NUMBER_MAX);
        break;
    default:
        return false;
    }
    return !from.failed && from.rest.length == 0 && record_is_valid(record);
}
