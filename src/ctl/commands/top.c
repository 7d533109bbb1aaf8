/* The top command: samples the statistics of every tube, and shows them with their rates. */
#include "../client/request.h"
#include "../client/tubes.h"
#include "../client/yaml.h"
#include "../display/escape.h"
#include "../display/terminal.h"
#include "../util/fail.h"
#include "../util/wait.h"
#include "commands.h"

#include <math.h>
#include <stdlib.h>

/* Short, because keys are not read while the server is being asked. */
#define SERVER_TIMEOUT (3 * SECOND)
#define INTERVAL_MIN (10 * MILLISECOND)

/* The lines that are not tubes, and the width of the columns after the name. */
enum { OTHER_LINES = 5, NUMBERS_WIDTH = 66, NAME_WIDTH_MIN = 12 };

static const struct column columns[] = {
    {"TUBE", "label", COLUMN_TEXT},
    {"READY", "current-jobs-ready", COLUMN_NUMBER},
    {"DELAYED", "current-jobs-delayed", COLUMN_NUMBER},
    {"RESERVED", "current-jobs-reserved", COLUMN_NUMBER},
    {"BURIED", "current-jobs-buried", COLUMN_NUMBER},
    {"PUT/S", "put-rate", COLUMN_NUMBER},
    {"DONE/S", "delete-rate", COLUMN_NUMBER},
    {"IDLE", "current-waiting", COLUMN_NUMBER},
    {"PAUSED", "paused", COLUMN_SECONDS},
    {0},
};

/* The table can be sorted by this many of its first columns. */
enum { SORTABLE_COLUMNS = 7 };

struct top {
    struct client *client;
    json_t *server, *tubes; /* the last stats, with rates added */
    nanos sampled_at;
    size_t order;    /* a column */
    size_t scrolled; /* rows */
};

static void add_rate(json_t *now, const json_t *before, const char *rate, const char *counter,
                     nanos period)
{
    json_int_t growth = json_count(now, counter) - json_count(before, counter);

    /* A counter starts again when its tube is made anew. */
    if (growth < 0)
        growth = json_count(now, counter);
    json_object_set_new(now, rate, json_integer(llround((double)growth * SECOND / (double)period)));
}

static void add_rates(json_t *now, const json_t *before, nanos period)
{
    add_rate(now, before, "put-rate", "total-jobs", period);
    add_rate(now, before, "delete-rate", "cmd-delete", period);
}

static void compare_samples(const struct top *top, json_t *server, json_t *tubes, nanos period)
{
    json_t *by_name = allocated(json_object()), *tube;
    size_t i;

    add_rates(server, top->server, period);
    json_array_foreach (top->tubes, i, tube)
        json_object_set(by_name, json_name(tube, "name"), tube);
    json_array_foreach (tubes, i, tube)
        add_rates(tube, json_object_get(by_name, json_name(tube, "name")), period);
    json_decref(by_name);
}

static void forget_sample(struct top *top)
{
    json_decref(top->server);
    json_decref(top->tubes);
    top->server = top->tubes = NULL;
}

/* Leaves no sample if the server cannot be reached. */
static void sample(struct top *top)
{
    struct client *client = top->client;
    struct reply reply;

    if (client_failed(client) && !client_open(client))
        return;
    client_queue(client, "stats");
    json_t *server = client_expect(client, &reply, "OK") ? yaml_to_json(reply.body) : NULL;
    nanos now = clock_now();
    json_t *tubes = tubes_stats(client, NULL);
    if (top->server && server)
        compare_samples(top, server, tubes, now - top->sampled_at);
    forget_sample(top);
    top->server = server;
    top->tubes = tubes;
    top->sampled_at = now;
    if (client_failed(client))
        forget_sample(top);
}

static void print_summary(FILE *file, const struct top *top)
{
    const json_t *server = top->server;
    const char *version =
        json_name(server, client_has(top->client, SERVER_2_0) ? "build-version" : "version");
    char uptime[DURATION_SIZE];

    fprintf(file, "%s  beanstalkd ", top->client->endpoint->name);
    escape_print(file, text_of(version), 20);
    fprintf(file, "  up %s  %lld connections%s\n",
            duration_format(uptime, json_duration(json_object_get(server, "uptime"))),
            json_count(server, "current-connections"),
            json_is_true(json_object_get(server, "draining")) ? "  DRAINING" : "");
    for (enum state state = 0; state < STATE_COUNT; state++)
        fprintf(file, "%lld %s  ", json_count(server, state_counters[state]), state_names[state]);
    if (json_object_get(server, "put-rate"))
        fprintf(file, "%lld put/s  %lld done/s", json_count(server, "put-rate"),
                json_count(server, "delete-rate"));
    fputs("\n\n", file);
}

/* A long name is shortened in the middle, so that the numbers stay on the screen. */
static json_t *label(const char *name, struct screen screen)
{
    int room = (int)max(saturating_sub(screen.width, NUMBERS_WIDTH), NAME_WIDTH_MIN);
    int length = (int)strlen(name), head = room / 2;

    if (screen.width == 0 || length <= room)
        return json_string(name);
    return json_sprintf("%.*s~%s", head, name, name + length - (room - head - 1));
}

static void print_frame(FILE *file, const struct top *top, struct screen screen, size_t room)
{
    if (!top->server) {
        escape_print(file, text_of(top->client->error), SIZE_MAX);
        fputs("\nTrying again...\n", file);
        return;
    }
    json_t *rows = allocated(json_array());
    tubes_sort(top->tubes, top->order > 0 ? columns[top->order].key : NULL);
    for (size_t i = top->scrolled; i < json_array_size(top->tubes) && room-- > 0; i++) {
        json_t *tube = json_array_get(top->tubes, i);
        json_object_set_new(tube, "label", label(json_name(tube, "name"), screen));
        tube_describe_pause(tube);
        json_array_append(rows, tube);
    }
    print_summary(file, top);
    grid_print(file, &(struct grid){.columns = columns, .screen = screen}, rows);
    json_decref(rows);
}

static size_t rows_that_fit(void)
{
    return max(saturating_sub(screen_measure().height, OTHER_LINES), 1);
}

static void draw(struct top *top)
{
    struct screen screen = screen_measure();
    size_t room = rows_that_fit(), count = json_array_size(top->tubes), size;
    char *frame, footer[128];
    FILE *file = allocated(open_memstream(&frame, &size));

    top->scrolled = min(top->scrolled, saturating_sub(count, room));
    print_frame(file, top, screen, room);
    fclose(file);
    snprintf(footer, sizeof footer, "tubes %zu-%zu of %zu by %s   s sort   arrows scroll   q quit",
             top->scrolled + (count > 0), (size_t)min(top->scrolled + room, count), count,
             columns[top->order].title);
    terminal_draw(screen, (struct text){frame, size}, footer);
    free(frame);
}

static void handle_key(struct top *top, enum key key)
{
    size_t step = key == KEY_PAGE_UP || key == KEY_PAGE_DOWN ? rows_that_fit() : 1;

    if (key == KEY_SORT)
        top->order = (top->order + 1) % SORTABLE_COLUMNS;
    else if (key == KEY_DOWN || key == KEY_PAGE_DOWN)
        top->scrolled += step;
    else if (key == KEY_UP || key == KEY_PAGE_UP)
        top->scrolled -= min(step, top->scrolled);
}

/* Shows the sample until it is time for the next. False if the user quits. */
static bool show(struct top *top, struct terminal *terminal, nanos interval)
{
    nanos end = clock_now() + interval;
    do {
        draw(top);
        enum key key = terminal_wait(terminal, elapsed(clock_now(), end));
        if (key == KEY_QUIT)
            return false;
        handle_key(top, key);
    } while (clock_now() < end);
    return true;
}

/* With no terminal, frames follow one another, each with its rates. */
static void print_frames(struct top *top, nanos interval, uint64_t count)
{
    for (uint64_t frame = 0; frame < count; frame++) {
        sleep_for(interval);
        sample(top);
        request_check(top->client);
        fputs(frame > 0 ? "\n" : "", stdout);
        print_frame(stdout, top, (struct screen){0}, SIZE_MAX);
        flush_output();
    }
}

int command_top(struct ctl *ctl, char **operands)
{
    nanos interval = max(option_duration(&ctl->options, OPTION_INTERVAL, SECOND), INTERVAL_MIN);
    uint64_t count = option_count(&ctl->options, UINT64_MAX);
    struct top top = {.client = ctl_connect(ctl), .order = 1};
    struct terminal terminal;

    sample(&top);
    request_check(top.client);
    if (count == UINT64_MAX && terminal_enter(&terminal)) {
        top.client->timeout = ctl->endpoint.timeout = min(top.client->timeout, SERVER_TIMEOUT);
        while (show(&top, &terminal, interval))
            sample(&top);
        terminal_leave(&terminal);
    } else {
        print_frames(&top, interval, count);
    }
    forget_sample(&top);
    return 0;
}
