#include "selection.h"

#include "engine/browse.h"
#include "json_api.h"

enum { JOBS_PER_SLICE = 64, BYTES_PER_SLICE = 64 * 1024 };

bool job_has_failed(const struct job *job)
{
    return job->state == JOB_BURIED || (job->state != JOB_RESERVED && job_origin(job).length > 0);
}

/* A job that an older log or dump brought may be buried with no record of why. */
struct failure failure_of(const struct job *job)
{
    enum cause cause = job_failure(job);
    return (struct failure){
        .origin = job_origin(job).length > 0 ? job_origin(job) : tube_name(job->tube),
        .cause = job_failure_name(cause == CAUSE_NONE ? CAUSE_BURIED : cause),
        .time = cause == CAUSE_NONE ? 0 : job->history->failed_at,
    };
}

static bool follows_list(const struct selection *selection)
{
    return selection->tube.length > 0 && selection->state != JOB_STATE_COUNT;
}

bool selection_is_whole_list(const struct selection *selection)
{
    return follows_list(selection) && selection->match.length == 0 && !selection->only_failed;
}

bool selection_begin(struct selection *selection, struct exchange *exchange)
{
    const struct engine *engine = exchange_engine(exchange);

    selection->state = JOB_STATE_COUNT;
    selection->match = exchange_parameter(exchange, "match");
    selection->only_failed = exchange_parameter(exchange, "failed").data;
    if (!api_read_name(exchange, "tube", &selection->tube) ||
        !api_read_name(exchange, "origin", &selection->origin) ||
        !api_read_name(exchange, "cause", &selection->cause) ||
        !api_read_state(exchange, "state", &selection->state))
        return false;

    if (follows_list(selection)) {
        const struct tube *tube = tube_find(engine, selection->tube);
        selection->left = tube ? tube->counts.in_state[selection->state] : 0;
    } else {
        selection->left = engine->next_id;
    }
    return true;
}

static void read_list(struct selection *selection, struct exchange *exchange)
{
    struct engine *engine = exchange_engine(exchange);
    struct tube *tube = tube_find(engine, selection->tube);
    struct job *jobs[SELECTION_PIECE];
    struct page page = {
        .jobs = jobs,
        .count = min(selection->left, SELECTION_PIECE),
        .cursor = selection->cursor,
    };

    if (!tube)
        return;
    if (engine_browse(engine, tube, selection->state, text_of(""), &page) != RESULT_OK) {
        exchange->text.failed = true; /* what was found so far must not pass for all */
        return;
    }
    while (selection->id_count < page.count) {
        selection->ids[selection->id_count] = jobs[selection->id_count]->id;
        selection->id_count++;
    }
    selection->cursor = page.cursor;
    selection->left = page.cursor > 0 ? selection->left - page.count : 0;
}

static void read_ids(struct selection *selection, const struct engine *engine)
{
    while (selection->id_count < JOBS_PER_SLICE) {
        const struct job *job = engine_find_job_from(engine, selection->cursor);
        if (!job || job->id - selection->cursor >= selection->left)
            return;
        selection->ids[selection->id_count++] = job->id;
        selection->left -= job->id + 1 - selection->cursor;
        selection->cursor = job->id + 1;
    }
}

static void read_piece(struct selection *selection, struct exchange *exchange)
{
    selection->id_count = selection->position = 0;
    if (selection->left > 0 && follows_list(selection))
        read_list(selection, exchange);
    else if (selection->left > 0)
        read_ids(selection, exchange_engine(exchange));
    selection->has_ended = selection->id_count == 0;
}

static bool allows(struct text wanted, struct text actual)
{
    return wanted.length == 0 || text_equals(wanted, actual);
}

static bool is_candidate(const struct selection *selection, const struct job *job)
{
    if (!allows(selection->tube, tube_name(job->tube)) ||
        (selection->state != JOB_STATE_COUNT && selection->state != job->state))
        return false;
    return !selection->only_failed ||
           (job_has_failed(job) && allows(selection->origin, failure_of(job).origin) &&
            allows(selection->cause, failure_of(job).cause));
}

/* Looks for a match that begins in the body's next `count` bytes. */
static bool search(struct selection *selection, const struct job *job, size_t count)
{
    struct text rest = text_after(job_body(job), selection->searched);
    struct text match = selection->match;

    selection->searched += count;
    return memmem(rest.data, min(rest.length, count + match.length), match.data, match.length);
}

const struct job *selection_next(struct selection *selection, struct exchange *exchange)
{
    size_t bytes_left = BYTES_PER_SLICE;

    if (selection->position == selection->id_count)
        read_piece(selection, exchange);
    for (int i = 0; i < JOBS_PER_SLICE && selection->position < selection->id_count; i++) {
        const struct job *job =
            engine_find_job(exchange_engine(exchange), selection->ids[selection->position]);
        bool is_selected = job && is_candidate(selection, job);

        if (is_selected && selection->match.length > 0) {
            size_t count = min(job->size - selection->searched, bytes_left);
            bytes_left -= count;
            is_selected = search(selection, job, count);
            if (!is_selected && selection->searched < job->size)
                return NULL;
        }
        selection->position++;
        selection->searched = 0;
        if (is_selected)
            return job;
    }
    return NULL;
}
