/* The commands that show jobs: jobs and show. */
#include "jobs.h"

#include "../client/job.h"
#include "../client/request.h"
#include "../client/yaml.h"
#include "../display/escape.h"
#include "../util/body.h"
#include "base/log.h"
#include "selection.h"

#include <inttypes.h>
#include <unistd.h>

/* A table keeps only the start of each body. JSON keeps all of it, so its rows are printed as soon
 * as they hold HELD_BYTES_MAX. */
enum { PREVIEW_BYTES = 1024, HELD_BYTES_MAX = 1 << 20 };

/* Adds the body, and makes the note valid JSON. */
static void complete_json(json_t *job, struct text body)
{
    json_t *note = json_incref(json_object_get(job, "note"));

    json_object_del(job, "note");
    if (note)
        body_add_to_json(job, "note", json_text(note));
    json_decref(note);
    body_add_to_json(job, "body", body);
}

static void complete_row(json_t *job, struct text body, const char *tube)
{
    nanos left = json_duration(json_object_get(job, "time-left"));

    if (left > 0)
        json_object_set_new(job, "left", json_integer((json_int_t)seconds_rounded_up(left)));
    if (strcmp(json_name(job, "tube"), tube) == 0)
        json_object_del(job, "tube");
    json_object_set_new(job, "body",
                        json_stringn_nocheck(body.data, min(body.length, PREVIEW_BYTES)));
}

static void print_batch(struct client *client, struct listing *listing, const uint64_t *ids,
                        size_t count, const char *tube)
{
    json_t *rows = allocated(json_array());
    size_t held = 0;

    for (size_t i = 0; i < count; i++) {
        job_queue_lookup(client, ids[i]);
        client_queue_id(client, "peek", ids[i]);
    }
    for (size_t i = 0; i < count; i++) {
        struct text yaml;
        struct reply reply;
        json_t *job = job_read_lookup(client, ids[i], &yaml) ? yaml_to_json(yaml) : NULL;
        if (request_found(client, &reply, "FOUND") && job) {
            if (listing->as_json)
                complete_json(job, reply.body);
            else
                complete_row(job, reply.body, tube);
            json_array_append(rows, job);
        }
        json_decref(job);
        if (listing->as_json && (held += reply.body.length) >= HELD_BYTES_MAX) {
            listing_add(listing, rows);
            held = 0;
        }
    }
    listing_add(listing, rows);
    json_decref(rows);
}

void jobs_print(struct ctl *ctl, const uint64_t *ids, size_t count, const char *tube)
{
    static const struct column columns[] = {
        {"ID", "id", COLUMN_NUMBER},           {"STATE", "state", COLUMN_TEXT},
        {"TUBE", "tube", COLUMN_OPTIONAL},     {"PRI", "pri", COLUMN_NUMBER},
        {"AGE", "age", COLUMN_SECONDS},        {"LEFT", "left", COLUMN_SECONDS},
        {"TRIES", "reserves", COLUMN_NUMBER},  {"SIZE", "size", COLUMN_NUMBER},
        {"AFTER", "after", COLUMN_OPTIONAL},   {"CAUSE", "cause", COLUMN_OPTIONAL},
        {"ORIGIN", "origin", COLUMN_OPTIONAL}, {"NOTE", "note", COLUMN_EXCERPT},
        {"BODY", "body", COLUMN_PREVIEW},      {0},
    };
    struct listing listing = listing_start(ctl, columns);

    for (size_t done = 0; done < count; done += BATCH_SIZE)
        print_batch(&ctl->client, &listing, ids + done, min(count - done, BATCH_SIZE), tube);
    listing_end(&listing);
}

int command_jobs(struct ctl *ctl, char **operands)
{
    struct selection selection = selection_new(ctl, operands[0], operands[1], ANY_STATE);
    uint64_t shown = option_count(&ctl->options, JOBS_SHOWN);
    bool warns = !ctl_given(ctl, OPTION_COUNT);

    /* A search has to go on to the end to tell how many jobs match. */
    selection.limit = selection.match && warns ? UINT64_MAX : shown;
    selection_count(&selection, ctl_connect(ctl));
    struct ids ids = selection_ids(&selection, &ctl->client);
    uint64_t total = selection.match ? ids.count : selection.total;
    jobs_print(ctl, ids.items, min(ids.count, shown), selection.tube);
    if (warns && total > shown)
        log_line("these are %" PRIu64 " of %" PRIu64 " jobs; --count all lists them all", shown,
                 total);
    free(ids.items);
    selection_free(&selection);
    return 0;
}

/* Adds to `blocked-by` what it means, and where to look next. */
static void explain_blocker(json_t *job)
{
    static const char *const meanings[][2] = {
        {"pause", "its tube is paused; see 'resume'"},
        {"rate", "its tube is at its rate; see 'policy'"},
        {"max-reserved", "workers hold as many jobs as the policy allows"},
        {"concurrency-key", "workers hold as many jobs with its key as are allowed"},
        {"group", "the group that it comes after still has jobs; see 'groups'"},
        {"no-workers", "no worker watches its tube"},
    };

    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++) {
        if (strcmp(json_name(job, "blocked-by"), meanings[i][0]) == 0)
            json_object_set_new(job, "blocked-by",
                                json_sprintf("%s: %s", meanings[i][0], meanings[i][1]));
    }
}

static void print_job(json_t *job, struct text body)
{
    static const char *const durations[] = {"age",      "delay",      "ttr",      "time-left",
                                            "held-for", "failed-ago", "key-lasts"};
    json_t *note = json_incref(json_object_get(job, "note"));

    for (size_t i = 0; i < sizeof durations / sizeof *durations; i++) {
        char text[DURATION_SIZE];
        const json_t *seconds = json_object_get(job, durations[i]);
        if (seconds)
            json_object_set_new(job, durations[i],
                                json_string(duration_format(text, json_duration(seconds))));
    }
    explain_blocker(job);
    json_object_del(job, "note");
    grid_print_fields(stdout, job);
    if (note) {
        puts("\nnote:");
        escape_print_lines(stdout, json_text(note));
    }
    puts(note ? "\nbody:" : "");
    escape_print_lines(stdout, body);
    json_decref(note);
}

int command_show(struct ctl *ctl, char **operands)
{
    uint64_t id = argument_id(operands[0]);
    struct reply reply;

    if (ctl_given(ctl, OPTION_BODY))
        options_allow(&ctl->options, TAKES(BODY), "--body");
    struct client *client = ctl_connect(ctl);
    client_queue_id(client, client_has(client, SERVER_2_1) ? "describe-job" : "stats-job", id);
    client_queue_id(client, "peek", id);
    json_t *job = request_found(client, &reply, "OK") ? yaml_to_json(reply.body) : NULL;
    if (!job || !request_found(client, &reply, "FOUND"))
        fail("no such job: %" PRIu64, id);

    json_object_set_new(job, "size", json_integer((json_int_t)reply.body.length));
    if (ctl_given(ctl, OPTION_JSON)) {
        complete_json(job, reply.body);
        ctl_print_json(json_incref(job));
    } else if (!ctl_given(ctl, OPTION_BODY)) {
        print_job(job, reply.body);
    } else if (isatty(STDOUT_FILENO)) {
        escape_print_lines(stdout, reply.body);
    } else {
        fwrite(reply.body.data, 1, reply.body.length, stdout);
    }
    json_decref(job);
    return 0;
}
