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
    uint64_t known_total; /* of a whole list */
};

/* The start of the body, or the part with the match if that is found at a glance. */
static struct text preview_of(const struct job *job, struct text match)
{
    struct text body = job_body(job);
    const char *found =
        match.length > 0 ? memmem(body.data, min(body.length, UINT16_MAX), match.data, match.length)
                         : NULL;
    return found ? text_after(body, saturating_sub(found - body.data, PREVIEW_BEFORE_MATCH)) : body;
}

static json_t *describe(const struct job *job, nanos now, struct text match)
{
    struct text preview = preview_of(job, match);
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

static void end_listing(struct exchange *exchange, uint64_t total)
{
    api_add_line(exchange, json_pack("{sI}", "total", (json_int_t)total));
    exchange->is_complete = true;
}

static void produce_page(struct exchange *exchange)
{
    struct listing *listing = exchange->state;
    struct selection *selection = &listing->selection;
    const struct job *job = selection_next(selection, exchange);

    if (job && listing->found >= listing->skip && listing->found - listing->skip < listing->count)
        api_add_line(exchange, describe(job, exchange_engine(exchange)->now, selection->match));
    listing->found += job != NULL;
    if (selection->has_ended)
        end_listing(exchange, max(listing->found, listing->known_total));
}

static void produce_ids(struct exchange *exchange)
{
    struct listing *listing = exchange->state;
    const struct job *job = selection_next(&listing->selection, exchange);

    if (job)
        api_add_line(exchange, api_id(job->id));
    exchange->is_complete = listing->selection.has_ended;
}

/* A line for each of `count` jobs after the first `skip`, and then one with the total. */
void serve_jobs(struct exchange *exchange)
{
    static const struct source source = {.produce = produce_page};
    struct listing *listing = api_stream(exchange, &source, sizeof *listing);

    if (!listing || !selection_begin(&listing->selection, exchange) ||
        !api_read_number(exchange, "skip", &listing->skip) ||
        !api_read_number(exchange, "count", &listing->count))
        return;
    if (selection_is_whole_list(&listing->selection)) {
        listing->known_total = listing->selection.left;
        listing->selection.left = min(listing->known_total, listing->skip + listing->count);
    }
}

void serve_job_ids(struct exchange *exchange)
{
    static const struct source source = {.produce = produce_ids};
    struct listing *listing = api_stream(exchange, &source, sizeof *listing);

    if (listing)
        selection_begin(&listing->selection, exchange);
}
