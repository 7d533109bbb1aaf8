/* /api/failures: the selected jobs, counted by origin, present tube and cause. */
#include "json_api.h"
#include "routes.h"
#include "selection.h"

#include <stdio.h>

enum { MOST_GROUPS = 1000, NOTE_BYTES = 200 };

struct group_of_failures {
    uint64_t count;
    nanos failed_at;   /* of the latest; 0 if that is not known */
    uint64_t noted_id; /* the latest job with a note */
    nanos noted_at;
};

struct summary {
    struct selection selection;
    json_t *places; /* from "origin tube cause" to an index of `groups` */
    void *unsent;   /* an iterator of `places`, for sending them once the walk has ended */
    struct group_of_failures groups[MOST_GROUPS];
    uint64_t total, ungrouped;
};

/* NULL if there is no room for another. */
static struct group_of_failures *find_group(struct summary *summary, const struct failure *failure,
                                            const struct job *job)
{
    char key[3 * (NAME_MAX_LENGTH + 1)];
    size_t count = json_object_size(summary->places);

    snprintf(key, sizeof key, "%s %s %s", failure->origin.data, job->tube->name,
             failure->cause.data);
    const json_t *place = json_object_get(summary->places, key);
    if (place)
        return &summary->groups[json_integer_value(place)];
    if (count == MOST_GROUPS ||
        json_object_set_new(summary->places, key, json_integer((json_int_t)count)) != 0)
        return NULL;
    return &summary->groups[count];
}

static void count_job(struct summary *summary, const struct job *job)
{
    struct failure failure = failure_of(job);
    struct group_of_failures *group = find_group(summary, &failure, job);

    summary->total++;
    if (!group) {
        summary->ungrouped++;
        return;
    }
    group->count++;
    group->failed_at = latest(group->failed_at, failure.time);
    if (job_note(job).length > 0 && failure.time >= group->noted_at) {
        group->noted_id = job->id;
        group->noted_at = failure.time;
    }
}

static json_t *describe_group(const struct engine *engine, const struct summary *summary)
{
    const struct group_of_failures *group =
        &summary->groups[json_integer_value(json_object_iter_value(summary->unsent))];
    const struct job *noted = engine_find_job(engine, group->noted_id);

    /* clang-format off */
    return json_pack("{ss sI so so}",
        "key", json_object_iter_key(summary->unsent),
        "count", (json_int_t)group->count,
        "ago", group->failed_at ? api_seconds(group->failed_at, engine->now) : json_null(),
        "note", api_bytes(noted ? job_note(noted) : text_of(""), NOTE_BYTES));
    /* clang-format on */
}

static void produce_summary(struct exchange *exchange)
{
    struct summary *summary = exchange->state;

    if (!summary->selection.has_ended) {
        const struct job *job = selection_next(&summary->selection, exchange_engine(exchange));
        if (job)
            count_job(summary, job);
        summary->unsent = json_object_iter(summary->places);
    } else if (summary->unsent) {
        api_add_line(exchange, describe_group(exchange_engine(exchange), summary));
        summary->unsent = json_object_iter_next(summary->places, summary->unsent);
    } else {
        api_add_line(exchange, json_pack("{sI sI}", "total", (json_int_t)summary->total,
                                         "ungrouped", (json_int_t)summary->ungrouped));
        exchange->is_complete = true;
    }
}

static void end_summary(struct exchange *exchange)
{
    selection_close(exchange);
    json_decref(((struct summary *)exchange->state)->places);
}

/* A line for each group, and then one with the totals. */
void serve_failures(struct exchange *exchange)
{
    static const struct source source = {produce_summary, end_summary, selection_is_waiting, NULL};
    struct summary *summary = selection_stream(exchange, &source, sizeof *summary);

    if (!summary)
        return;
    summary->selection.only_failed = true;
    summary->places = json_object();
    exchange->text.failed |= !summary->places;
}
