#include "history.h"

#include "tags.h"

#include <assert.h>

_Static_assert(sizeof(struct job_history) <= 56, "every job that has been retried pays for this");

/* Fills in `history` from what the job has had so far, and gives it to the job. */
static inline void install(struct engine *engine, struct job *job, struct job_history *history)
{
    if (job->has_history) {
        *history = *job->history;
        memory_free(engine->memory, job->history, sizeof *history);
    } else {
        *history = (struct job_history){
            .delay_ms = job->delay / MILLISECOND,
            .since = job_since(job),
            .ttl_start = job_ttl_start(job),
        };
        engine->memory->promised -= sizeof *history;
    }
    job->history = history;
    job->has_history = true;
}

bool history_create(struct engine *engine, struct job *job)
{
    struct job_history *history = memory_alloc(engine->memory, sizeof *history);
    if (history)
        install(engine, job, history);
    return history;
}

bool history_ensure_extras(struct engine *engine, struct job *job)
{
    if (job_extras(job))
        return true;
    struct job_extras *extras = memory_alloc(engine->memory, sizeof *extras);
    if (!extras)
        return false;
    memset((char *)extras + sizeof extras->history, 0, sizeof *extras - sizeof extras->history);
    install(engine, job, &extras->history);
    extras->history.has_extras = true;
    return true;
}

void history_free(struct engine *engine, struct job *job)
{
    struct job_extras *extras = job_extras(job);

    if (job->history->failed_by)
        symbol_release(&engine->symbols, job->history->failed_by);
    if (extras) {
        history_set_note(engine, job, text_of(""));
        symbol_release(&engine->symbols, extras->origin);
    }
    memory_free(engine->memory, job->history, extras ? sizeof *extras : sizeof *job->history);
}

void history_set_count(struct engine *engine, struct job *job, enum job_counter counter,
                       uint32_t count)
{
    if (count > UINT8_MAX && !job_extras(job) &&
        !((engine->is_passive || memory_has_margin(engine->memory, 0)) &&
          history_ensure_extras(engine, job)))
        count = UINT8_MAX;
    job->history->counts[counter] = (uint8_t)count;
    if (job_extras(job))
        job_extras(job)->high_counts[counter] = count >> 8;
}

void history_set_failure(struct engine *engine, struct job *job, enum cause cause,
                         struct symbol *by)
{
    assert(cause <= CAUSE_LAST_FAILURE);
    symbol_hold(by);
    symbol_release(&engine->symbols, job->history->failed_by);
    job->history->failed_by = by;
    job->history->failure = cause;
    job->history->failed_at = engine->now;
}

bool history_set_origin(struct engine *engine, struct job *job, struct text origin)
{
    struct symbol *symbol = NULL;

    if (text_equals(origin, job_origin(job)))
        return true;
    if (!history_ensure_extras(engine, job) ||
        (origin.length > 0 && !(symbol = symbol_acquire(&engine->symbols, origin))))
        return false;
    symbol_release(&engine->symbols, job_extras(job)->origin);
    job_extras(job)->origin = symbol;
    return true;
}

bool history_set_note(struct engine *engine, struct job *job, struct text text)
{
    struct note *note = NULL;

    assert(text.length <= JOB_MAX_NOTE);
    if (text.length == 0 && job_note(job).length == 0)
        return true;
    if (!history_ensure_extras(engine, job))
        return false;
    if (text.length > 0) {
        note = memory_alloc(engine->memory, note_size(text.length));
        if (!note)
            return false;
        note->length = (uint16_t)text.length;
        memcpy(note->text, text.data, text.length);
    }
    memory_free(engine->memory, job_extras(job)->note, note_size(job_note(job).length));
    job_extras(job)->note = note;
    return true;
}

bool history_set_past(struct engine *engine, struct job *job, const struct job_status *status)
{
    struct symbol *by = NULL;

    for (int counter = 0; counter < JOB_COUNTER_COUNT; counter++) {
        if (status->counts[counter] > UINT8_MAX && !history_ensure_extras(engine, job))
            return false;
        history_set_count(engine, job, counter, status->counts[counter]);
    }
    if (status->failed_by.length > 0 && !(by = symbol_acquire(&engine->symbols, status->failed_by)))
        return false;
    history_set_failure(engine, job, status->failure, by);
    symbol_release(&engine->symbols, by);
    job->history->failed_at = status->failed_at;
    job->history->restarts_attempts = status->restarts_attempts;
    return history_set_origin(engine, job, status->origin.length ? status->origin : text_of(""));
}

struct job_status job_status(const struct job *job)
{
    struct job_status status = {
        .state = job->state,
        .priority = job->priority,
        .delay = job_delay(job),
        .deadline = job_deadline(job),
    };
    if (!job->has_history)
        return status;

    const struct job_history *history = job->history;
    nanos usual = job->created + status.delay;
    status.waits_for_group = tags_waits_for_group(job);
    if ((job->state == JOB_READY || job->state == JOB_RESERVED) && history->since != usual)
        status.since = history->since;
    status.ttl_start =
        history->ttl_start == usual || status.waits_for_group ? 0 : history->ttl_start;
    status.burial = job->state == JOB_BURIED ? history->burial : 0;
    for (int counter = 0; counter < JOB_COUNTER_COUNT; counter++)
        status.counts[counter] = job_count(job, counter);
    status.restarts_attempts = history->restarts_attempts;
    status.failure = history->failure;
    status.failed_at = status.failure != CAUSE_NONE ? history->failed_at : 0;
    status.failed_by = symbol_text(history->failed_by);
    status.origin = job_origin(job);

    if (job->state == JOB_RESERVED && !history->is_kept) {
        status.state = JOB_READY;
        status.deadline = 0;
        status.counts[JOB_RESERVES] -= status.counts[JOB_RESERVES] > 0;
    }
    return status;
}
