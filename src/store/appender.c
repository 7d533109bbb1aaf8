#include "appender.h"

#include <assert.h>

struct pin {
    struct job *job;
    uint64_t end; /* of its record */
};

static struct text encoded(const struct appender *appender, const char *end)
{
    return (struct text){appender->scratch, (size_t)(end - appender->scratch)};
}

/* All but the body. */
static struct text encode_job(struct appender *appender, const struct job *job)
{
    struct text head =
        encoded(appender, record_write_job(appender->scratch, job, appender->log->clock_offset));
    assert(head.length <= sizeof appender->scratch);
    return head;
}

static struct text encode_item(struct appender *appender, const struct journal_item *item)
{
    return encoded(appender, record_write_item(appender->scratch, appender->engine, item,
                                               appender->log->clock_offset));
}

uint64_t appender_measure_job(struct appender *appender, const struct job *job)
{
    return encode_job(appender, job).length + job->size;
}

uint64_t appender_measure_item(struct appender *appender, const struct journal_item *item)
{
    return encode_item(appender, item).length;
}

static void append(struct appender *appender, struct text head, struct text body)
{
    appender->log->next_id = appender->engine->next_id;
    appender->log->methods->append(appender->log, head, body);
    appender->records++;
}

void appender_write_job(struct appender *appender, struct job *job)
{
    struct log *log = appender->log;
    struct text head = encode_job(appender, job);

    if (job->size < LOG_PIN_FROM) {
        append(appender, head, job_body(job));
    } else if (buffer_reserve(&appender->pins, sizeof(struct pin)) &&
               job_pin(appender->engine, job)) {
        append(appender, head, job_body(job));
        buffer_add(&appender->pins, &(struct pin){job, log->end.bytes}, sizeof(struct pin));
    } else { /* no memory to pin it: passed as a head, the body is copied */
        append(appender, head, text_of(""));
        log->methods->append(log, job_body(job), text_of(""));
    }
    usage_add_job(appender->usage, job, head.length + job->size);
}

void appender_write_item(struct appender *appender, struct journal_item *item)
{
    struct text record = encode_item(appender, item);
    append(appender, record, text_of(""));
    usage_add_item(appender->usage, item, record.length);
}

void appender_write_change(struct appender *appender, const struct job *job,
                           struct job_change change)
{
    char *end = record_write_change(appender->scratch, job, change, appender->log->clock_offset);
    append(appender, encoded(appender, end), text_of(""));
}

void appender_write_deletion(struct appender *appender, uint64_t id)
{
    append(appender, encoded(appender, record_write_delete(appender->scratch, id)), text_of(""));
}

bool appender_follow_log(struct appender *appender)
{
    appender->batch_start = appender->log->end.bytes;
    return usage_enter(appender->usage, appender->log->end);
}

void appender_end_batch(struct appender *appender)
{
    struct log *log = appender->log;
    if (log->end.bytes == appender->batch_start)
        return;
    log->methods->end_batch(log);
    usage_add_batch(appender->usage, appender->batch_start, log->end.bytes, log->segment_size);
    appender_follow_log(appender);
}

void appender_unpin(struct appender *appender, uint64_t committed)
{
    while (buffer_length(&appender->pins) > 0) {
        const struct pin *pin = (const struct pin *)buffer_text(&appender->pins).data;
        if (pin->end > committed)
            return;
        job_unpin(appender->engine, pin->job);
        buffer_consume(&appender->pins, sizeof *pin);
    }
}
