/* The commands that only look. */
#include "../client/job.h"
#include "../client/request.h"
#include "../client/tubes.h"
#include "../client/yaml.h"
#include "../display/escape.h"
#include "../display/grid.h"
#include "../util/body.h"
#include "../util/fail.h"
#include "base/log.h"
#include "commands.h"

#include <inttypes.h>
#include <unistd.h>

enum { DEFAULT_JOBS = 100, PAGE_JOBS = 1000, PREVIEW_BYTES = 1024 };

int command_tubes(struct ctl *ctl, char **operands)
{
    static const struct column columns[] = {
        {"TUBE", "name", COLUMN_TEXT},
        {"READY", "current-jobs-ready", COLUMN_NUMBER},
        {"DELAYED", "current-jobs-delayed", COLUMN_NUMBER},
        {"RESERVED", "current-jobs-reserved", COLUMN_NUMBER},
        {"BURIED", "current-jobs-buried", COLUMN_NUMBER},
        {"WATCHING", "current-watching", COLUMN_NUMBER},
        {"WAITING", "current-waiting", COLUMN_NUMBER},
        {"PAUSED", "paused", COLUMN_SECONDS},
        {0},
    };
    json_t *tubes = tubes_stats(ctl_connect(ctl));

    request_check(&ctl->client);
    for (size_t i = 0; i < json_array_size(tubes) && !ctl_given(ctl, OPTION_JSON); i++)
        tube_describe_pause(json_array_get(tubes, i));
    ctl_print_rows(ctl, columns, tubes);
    return 0;
}

int command_stats(struct ctl *ctl, char **operands)
{
    const char *tube = operands[0] ? argument_tube(operands[0]) : NULL;
    json_t *stats = yaml_to_json(request_stats(ctl_connect(ctl), tube));

    /* An old server's id is bare hexadecimal, which may read as a number. */
    if (!tube)
        json_object_set_new(stats, "id", json_string(ctl->client.server.id));
    ctl_print_fields(ctl, stats);
    return 0;
}

static void prepare_job_row(json_t *job, struct text body)
{
    nanos left = json_duration(json_object_get(job, "time-left"));

    if (left > 0)
        json_object_set_new(job, "left", json_integer((json_int_t)seconds_rounded_up(left)));
    json_object_set_new(job, "body",
                        json_stringn_nocheck(body.data, min(body.length, PREVIEW_BYTES)));
}

/* Adds the jobs of a page to `jobs`, with their bodies, unless they have gone since. */
static void add_page(struct ctl *ctl, struct text yaml, json_t *jobs)
{
    json_t *page = allocated(json_array());

    for (struct text item; yaml_take_item(&yaml, &item);) {
        json_array_append_new(page, yaml_to_json(item));
        client_queue_id(&ctl->client, "peek", yaml_number(item, "id"));
    }
    for (size_t i = 0; i < json_array_size(page); i++) {
        json_t *job = json_array_get(page, i);
        struct reply reply;
        if (!request_found(&ctl->client, &reply, "FOUND"))
            continue;
        (ctl_given(ctl, OPTION_JSON) ? body_add_to_json : prepare_job_row)(job, reply.body);
        json_array_append(jobs, job);
    }
    json_decref(page);
}

static void list_state(struct ctl *ctl, const char *tube, enum state state, uint64_t limit,
                       json_t *jobs)
{
    for (uint64_t cursor = 0; json_array_size(jobs) < limit;) {
        struct reply reply;
        client_queue(&ctl->client, "list-jobs %s %s %" PRIu64 " %" PRIu64, tube, state_names[state],
                     min(limit - json_array_size(jobs), PAGE_JOBS), cursor);
        if (!request_found(&ctl->client, &reply, "OK"))
            return;
        cursor = yaml_number(reply.body, "next");
        add_page(ctl, reply.body, jobs);
        if (cursor == 0)
            return;
    }
}

int command_jobs(struct ctl *ctl, char **operands)
{
    static const struct column columns[] = {
        {"ID", "id", COLUMN_NUMBER},
        {"STATE", "state", COLUMN_TEXT},
        {"PRI", "pri", COLUMN_NUMBER},
        {"AGE", "age", COLUMN_SECONDS},
        {"LEFT", "left", COLUMN_SECONDS},
        {"TRIES", "reserves", COLUMN_NUMBER},
        {"SIZE", "size", COLUMN_NUMBER},
        {"BODY", "body", COLUMN_PREVIEW},
        {0},
    };
    const char *tube = argument_tube(operands[0]);
    enum state wanted = operands[1] ? argument_state(operands[1]) : STATE_COUNT;
    uint64_t limit = option_count(&ctl->options, DEFAULT_JOBS);

    request_extended(ctl_connect(ctl), "job listings; 'beanstalkctl dump TUBE' works on it");
    uint64_t total = stats_jobs(request_stats(&ctl->client, tube), wanted);
    json_t *jobs = allocated(json_array());
    for (enum state state = 0; state < STATE_COUNT; state++) {
        /* Going no further than there were at first keeps this from chasing producers. */
        if (wanted == state || wanted == STATE_COUNT)
            list_state(ctl, tube, state, min(limit, total + PAGE_JOBS), jobs);
    }
    ctl_print_rows(ctl, columns, jobs);
    flush_output();
    if (total > limit && !ctl_given(ctl, OPTION_COUNT))
        log_line("these are %" PRIu64 " of %" PRIu64 " jobs; --count all lists them all", limit,
                 total);
    return 0;
}

static void print_job(const struct ctl *ctl, json_t *job, struct text body)
{
    static const char *const durations[] = {"age", "delay", "ttr", "time-left"};

    json_object_set_new(job, "size", json_integer((json_int_t)body.length));
    if (ctl_given(ctl, OPTION_JSON)) {
        body_add_to_json(job, body);
        ctl_print_json(json_incref(job));
        return;
    }
    for (size_t i = 0; i < sizeof durations / sizeof *durations; i++) {
        char text[DURATION_SIZE];
        duration_format(text, json_duration(json_object_get(job, durations[i])));
        json_object_set_new(job, durations[i], json_string(text));
    }
    grid_print_fields(stdout, job);
    putchar('\n');
    escape_print_lines(stdout, body);
}

int command_show(struct ctl *ctl, char **operands)
{
    uint64_t id = argument_id(operands[0]);
    struct reply reply;

    if (ctl_given(ctl, OPTION_BODY))
        options_allow(&ctl->options, TAKES(BODY), "--body");
    struct client *client = ctl_connect(ctl);
    client_queue_id(client, "stats-job", id);
    client_queue_id(client, "peek", id);
    json_t *job = request_found(client, &reply, "OK") ? yaml_to_json(reply.body) : NULL;
    if (!job || !request_found(client, &reply, "FOUND"))
        fail("no such job: %" PRIu64, id);

    if (!ctl_given(ctl, OPTION_BODY))
        print_job(ctl, job, reply.body);
    else if (isatty(STDOUT_FILENO))
        escape_print_lines(stdout, reply.body);
    else
        fwrite(reply.body.data, 1, reply.body.length, stdout);
    json_decref(job);
    return 0;
}

int command_connections(struct ctl *ctl, char **operands)
{
    static const struct column columns[] = {
        {"ID", "id", COLUMN_NUMBER},      {"ADDRESS", "address", COLUMN_TEXT},
        {"ROLE", "role", COLUMN_TEXT},    {"AGE", "age", COLUMN_SECONDS},
        {"IDLE", "idle", COLUMN_SECONDS}, {"WAITING", "waiting", COLUMN_TEXT},
        {"USING", "using", COLUMN_TEXT},  {"WATCHING", "watching", COLUMN_TEXT},
        {"JOBS", "jobs", COLUMN_TEXT},    {0},
    };
    struct client *client = ctl_connect(ctl);

    request_extended(client, "a list of connections");
    client_queue(client, "list-connections");
    struct text yaml = request_expect(client, "OK").body;
    json_t *connections = allocated(json_array());
    for (struct text item; yaml_take_item(&yaml, &item);)
        json_array_append_new(connections, yaml_to_json(item));
    ctl_print_rows(ctl, columns, connections);
    return 0;
}
