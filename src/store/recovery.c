#include "recovery.h"

#include "base/log.h"
#include "binlog.h"
#include "record/subject.h"

#include <inttypes.h>

static struct recorder *recorder_of(struct log_consumer *consumer)
{
    return container_of(consumer, struct recovery, consumer)->recorder;
}

/* Takes one record off the front of the bytes. */
static enum log_verdict take_record(const struct log *log, bool is_format_1, struct text *bytes,
                                    struct record *record)
{
    static const enum log_verdict verdicts[] = {
        [RECORD_IS_SOUND] = LOG_ACCEPTED,
        [RECORD_IS_DAMAGED] = LOG_DAMAGED,
        [RECORD_IS_TOO_NEW] = LOG_TOO_NEW,
    };
    if (!is_format_1)
        return verdicts[record_read(record, bytes, log->clock_offset)];

    bool is_sound = record_read_format_1(record, *bytes, log->clock_offset);
    bytes->length = 0;
    return is_sound ? LOG_ACCEPTED : LOG_DAMAGED;
}

static enum log_verdict check(struct log_consumer *consumer, const struct log_batch *batch)
{
    const struct log *log = recorder_of(consumer)->appender->log;
    struct text rest = batch->bytes;
    struct record record;
    enum log_verdict verdict = LOG_ACCEPTED;
    while (rest.length > 0 && verdict == LOG_ACCEPTED)
        verdict = take_record(log, batch->is_format_1, &rest, &record);
    return verdict;
}

static enum log_verdict apply(struct log_consumer *consumer, const struct log_batch *batch)
{
    struct recorder *recorder = recorder_of(consumer);
    struct appender *appender = recorder->appender;
    struct usage *usage = appender->usage;
    uint64_t live_before = usage->live;
    if (!usage_enter(usage, batch->start))
        return LOG_NO_MEMORY;

    for (struct text rest = batch->bytes; rest.length > 0;) {
        struct record record;
        size_t length = rest.length;
        enum log_verdict verdict = take_record(appender->log, batch->is_format_1, &rest, &record);
        /* Nothing is applied until all is known to be sound. Most batches are just one record. */
        if (verdict == LOG_ACCEPTED && length == batch->bytes.length && rest.length > 0)
            verdict = check(consumer, &(struct log_batch){.bytes = rest});
        if (verdict != LOG_ACCEPTED)
            return verdict;

        recorder->applied_size = batch->is_format_1 ? 0 : length - rest.length;
        if (!record_apply(appender->engine, &record))
            return LOG_NO_MEMORY;
    }

    usage_add_batch(usage, batch->start.bytes, batch->end, appender->log->segment_size);
    if (batch->is_format_1)
        usage_add_growth(
            usage, saturating_sub(usage->live, live_before + batch->end - batch->start.bytes));
    return LOG_ACCEPTED;
}

static enum log_verdict apply_part(struct log_consumer *consumer, struct log_batch *batch,
                                   int *budget)
{
    struct recorder *recorder = recorder_of(consumer);
    struct appender *appender = recorder->appender;
    if (!usage_enter(appender->usage, batch->start))
        return LOG_NO_MEMORY;
    usage_add_batch(appender->usage, batch->start.bytes, batch->end, appender->log->segment_size);

    for (; batch->bytes.length > 0 && *budget > 0; --*budget) {
        struct record record;
        size_t length = batch->bytes.length;
        enum log_verdict verdict = take_record(appender->log, false, &batch->bytes, &record);
        if (verdict != LOG_ACCEPTED)
            return verdict;
        recorder->applied_size = length - batch->bytes.length;
        if (!record_apply(appender->engine, &record))
            return LOG_NO_MEMORY;
    }
    return LOG_ACCEPTED;
}

static void report_loss(struct log_consumer *consumer, const struct log_batch *batch)
{
    static const char *const subjects[] = {
        [RECORD_JOB] = "job",
        [RECORD_STATUS] = "a change to job",
        [RECORD_DELETE] = "the deletion of job",
    };
    uint64_t id;
    enum record_type type = record_guess_subject(batch->bytes, batch->is_format_1, &id);

    if (type == RECORD_JOB || type == RECORD_STATUS || type == RECORD_DELETE)
        log_line("salvage: they seem to have started with %s %" PRIu64, subjects[type], id);
    else if (type != RECORD_NOTHING)
        log_line("salvage: they seem to have started with a pause, a policy or a remembered key");
}

static bool import(struct log_consumer *consumer, struct reader *file, const char *path,
                   bool salvages)
{
    struct appender *appender = recorder_of(consumer)->appender;
    if (appender_follow_log(appender))
        return binlog_import(appender->engine, appender->log->clock_offset, file, path, salvages);
    log_line("out of memory");
    return false;
}

void recovery_init(struct recovery *recovery, struct recorder *recorder)
{
    *recovery = (struct recovery){{apply, check, apply_part, report_loss, import}, recorder};
}
