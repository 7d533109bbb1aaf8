/* The dashboard's lists of jobs: a page of a selection, or all its ids. */
#include "job_class.h"
#include "json_api.h"
#include "protocol/session.h"
#include "routes.h"
#include "selection.h"

enum { PREVIEW_BYTES = 160, PREVIEW_BEFORE_MATCH = 24 };

struct listing {
    struct selection selection;
    uint64_t skip, count; /* which of the jobs to describe */
    uint64_t found;
    uint64_t size; /* see selection_size */
};

/* The preview is of the start of the body, or of the part with the match. */
static json_t *describe(const struct job *job, nanos now, uint32_t match_offset)
{
    struct text preview =
        text_after(job_body(job), saturating_sub(match_offset, PREVIEW_BEFORE_MATCH));
    char class_name[JOB_CLASS_SIZE];

    job_class_of(job_body(job), class_name);
    /* clang-format off */
    json_t *row = json_pack("{so ss ss sI sI sI so so ss so sb}",
        "id", api_id(job->id),
        "tube", job->tube->name,
        "state", job_state_name(job->state).data,
        "priority", (json_int_t)job->priority,
        "size", (json_int_t)job->size,
        "reserves", (json_int_t)job_count(job, JOB_RESERVES),
        "age", api_seconds(job->created, now),
        "timeLeft", api_seconds(now, job_deadline(job)),
        "className", class_name,
        "preview", api_bytes(preview, PREVIEW_BYTES),
        "isExcerpt", preview.data != job->body);
    /* clang-format on */
    if (job->state == JOB_RESERVED) {
        const struct session *holder = job_holder(job)->owner;
        json_object_set_new(row, "connection", api_id(holder ? holder->id : 0));
        json_object_set_new(row, "heldFor", api_seconds(job_since(job), now));
    }
    if (job_has_failed(job)) {
        json_object_set_new(row, "cause", json_string(failure_of(job).cause.data));
        json_object_set_new(row, "note", api_bytes(job_note(job), PREVIEW_BYTES));
    }
    return row;
}

static void produce_page(struct exchange *exchange)
{
    const struct engine *engine = exchange_engine(exchange);
    struct listing *listing = exchange->state;
    struct selection *selection = &listing->selection;
    bool knows_size = listing->size != UINT64_MAX;
    bool is_full = saturating_sub(listing->found, listing->skip) >= listing->count;

    if (selection->has_ended || (knows_size && is_full)) {
        uint64_t total = max(listing->found, knows_size ? listing->size : 0);
        api_add_line(exchange, json_pack("{sI}", "total", (json_int_t)total));
        exchange->is_complete = true;
        return;
    }

    const struct job *job = selection_next(selection, engine);
    if (job && listing->found++ >= listing->skip && !is_full)
        api_add_line(exchange, describe(job, engine->now, selection->position.offset));
}

/* A line for each of `count` jobs after the first `skip`, and then one with the total. */
void serve_jobs(struct exchange *exchange)
{
    static const struct source source = {produce_page, selection_close, selection_is_waiting, NULL};
    struct listing *listing = selection_stream(exchange, &source, sizeof *listing);

    if (listing && api_read_number(exchange, "skip", &listing->skip) &&
        api_read_number(exchange, "count", &listing->count))
        listing->size = selection_size(&listing->selection, exchange_engine(exchange));
}

static void produce_id(struct exchange *exchange)
{
    struct selection *selection = exchange->state;
    const struct job *job = selection_next(selection, exchange_engine(exchange));

    if (job)
        api_add_line(exchange, api_id(job->id));
    exchange->is_complete = selection->has_ended;
}

void serve_job_ids(struct exchange *exchange)
{
    static const struct source source = {produce_id, selection_close, selection_is_waiting, NULL};
    selection_stream(exchange, &source, sizeof(struct selection));
}
