/* The top command: samples the statistics of every tube, and shows them with their rates. */
#include "../client/request.h"
#include "../client/tubes.h"
#include "../client/yaml.h"
#include "../display/escape.h"
#include "../display/terminal.h"
#include "../util/fail.h"
#include "../util/wait.h"
#include "commands.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Short, because keys are not read while the server is being asked. */
#define SERVER_TIMEOUT (3 * SECOND)
#define INTERVAL_MIN (10 * MILLISECOND)

/* The lines that are not tubes, and the width of the columns after the name. */
enum { OTHER_LINES = 5, NUMBERS_WIDTH = 66, NAME_WIDTH_MIN = 12 };

enum { NAME, READY, DELAYED, RESERVED, BURIED, PUTS, DELETES, IDLE, PAUSED, COLUMN_COUNT };

/* The keys from READY to IDLE are those of stats-tube. */
static const struct column columns[COLUMN_COUNT + 1] = {
    [NAME] = {"TUBE", "name", COLUMN_TEXT},
    [READY] = {"READY", "current-jobs-ready", COLUMN_NUMBER},
    [DELAYED] = {"DELAYED", "current-jobs-delayed", COLUMN_NUMBER},
    [RESERVED] = {"RESERVED", "current-jobs-reserved", COLUMN_NUMBER},
    [BURIED] = {"BURIED", "current-jobs-buried", COLUMN_NUMBER},
    [PUTS] = {"PUT/S", "total-jobs", COLUMN_NUMBER},
    [DELETES] = {"DONE/S", "cmd-delete", COLUMN_NUMBER},
    [IDLE] = {"IDLE", "current-waiting", COLUMN_NUMBER},
    [PAUSED] = {"PAUSED", "paused", COLUMN_SECONDS},
};

/* Of a tube, or of the whole server. */
struct figures {
    const char *name;
    uint64_t shown[COLUMN_COUNT];
    uint64_t puts, deletes; /* the totals that the rates come from */
};

struct sample {
    json_t *server; /* its stats; NULL if there is no sample */
    struct figures total;
    struct tubes tubes;
    struct figures *rows; /* by name */
    size_t row_count;
    nanos taken_at;
    bool has_rates; /* the first sample has none */
};

struct top {
    struct client *client;
    struct sample sample;
    size_t order;    /* a column, up to DELETES */
    size_t scrolled; /* rows */
};

static uint64_t rate(uint64_t now, uint64_t before, nanos period)
{
    /* A counter starts again when its tube is made anew. */
    uint64_t growth = now >= before ? now - before : now;
    return (uint64_t)llround((double)growth * SECOND / (double)period);
}

static struct figures read_figures(const char *name, struct text stats)
{
    struct figures figures = {.name = name, .shown[PAUSED] = tube_pause_left(stats)};

    for (int column = READY; column <= IDLE; column++)
        figures.shown[column] = yaml_number(stats, columns[column].key);
    figures.puts = figures.shown[PUTS];
    figures.deletes = figures.shown[DELETES];
    figures.shown[PUTS] = figures.shown[DELETES] = 0;
    return figures;
}

/* `before` is NULL for a tube that is new. */
static void set_rates(struct figures *now, const struct figures *before, nanos period)
{
    now->shown[PUTS] = rate(now->puts, before ? before->puts : 0, period);
    now->shown[DELETES] = rate(now->deletes, before ? before->deletes : 0, period);
}

static int compare_names(const void *left, const void *right)
{
    const struct figures *a = left, *b = right;
    return tube_names_compare(a->name, b->name);
}

static void compare_samples(struct sample *now, const struct sample *before)
{
    nanos period = now->taken_at - before->taken_at;

    set_rates(&now->total, &before->total, period);
    for (struct figures *row = now->rows; row < now->rows + now->row_count; row++)
        set_rates(row, bsearch(row, before->rows, before->row_count, sizeof *row, compare_names),
                  period);
    now->has_rates = true;
}

static void sample_free(struct sample *sample)
{
    json_decref(sample->server);
    tubes_free(&sample->tubes);
    free(sample->rows);
    *sample = (struct sample){0};
}

/* Leaves no sample if the server cannot be reached. */
static void take_sample(struct top *top)
{
    struct client *client = top->client;
    struct reply reply;
    const char *name;

    if (client_failed(client) && !client_open(client))
        return;
    client_queue(client, "stats");
    client_expect(client, &reply, "OK");
    struct sample sample = {.server = yaml_to_json(reply.body),
                            .total = read_figures("", reply.body),
                            .taken_at = clock_now()};
    sample.tubes = tubes_list(client);
    sample.rows = allocated(calloc(sample.tubes.count + 1, sizeof *sample.rows));
    for (struct text stats; tubes_next(&sample.tubes, client, "stats-tube", &name, &stats);)
        sample.rows[sample.row_count++] = read_figures(name, stats);

    if (top->sample.server)
        compare_samples(&sample, &top->sample);
    sample_free(&top->sample);
    top->sample = sample;
    if (client_failed(client))
        sample_free(&top->sample);
}

static void print_summary(FILE *file, const struct top *top)
{
    const json_t *server = top->sample.server;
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
    if (top->sample.has_rates)
        fprintf(file, "%" PRIu64 " put/s  %" PRIu64 " done/s", top->sample.total.shown[PUTS],
                top->sample.total.shown[DELETES]);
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

static json_t *row_to_json(const struct figures *figures, bool has_rates, struct screen screen)
{
    json_t *row = allocated(json_pack("{s:o}", columns[NAME].key, label(figures->name, screen)));

    for (int column = READY; column <= IDLE; column++) {
        if (has_rates || (column != PUTS && column != DELETES))
            json_object_set_new(row, columns[column].key,
                                json_integer((json_int_t)figures->shown[column]));
    }
    tube_describe_pause(row, figures->shown[PAUSED]);
    return row;
}

struct rank {
    uint64_t value;
    const struct figures *row;
};

/* The greatest value first, and then by name, which is the order of the rows. */
static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;

    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static void print_rows(FILE *file, const struct top *top, struct screen screen, size_t room)
{
    const struct sample *sample = &top->sample;
    struct rank *ranks = allocated(calloc(sample->row_count + 1, sizeof *ranks));
    struct grid grid = {.columns = columns, .screen = screen};
    json_t *rows = allocated(json_array());
    size_t count = min(room, sample->row_count - top->scrolled);

    for (size_t i = 0; i < sample->row_count; i++)
        ranks[i] = (struct rank){sample->rows[i].shown[top->order], &sample->rows[i]};
    qsort(ranks, sample->row_count, sizeof *ranks, compare_ranks);
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(rows,
                              row_to_json(ranks[top->scrolled + i].row, sample->has_rates, screen));
        if (i + 1 == batch_end(i, count)) {
            grid_print(file, &grid, rows);
            json_array_clear(rows);
        }
    }
    json_decref(rows);
    free(ranks);
}

static void print_frame(FILE *file, const struct top *top, struct screen screen, size_t room)
{
    if (top->sample.server) {
        print_summary(file, top);
        print_rows(file, top, screen, room);
    } else {
        escape_print(file, text_of(top->client->error), SIZE_MAX);
        fputs("\nTrying again...\n", file);
    }
}

static size_t rows_that_fit(void)
{
    return max(saturating_sub(screen_measure().height, OTHER_LINES), 1);
}

static void draw(struct top *top)
{
    struct screen screen = screen_measure();
    size_t room = rows_that_fit(), count = top->sample.row_count, size;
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
        top->order = (top->order + 1) % (DELETES + 1);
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
        take_sample(top);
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
    struct top top = {.client = ctl_connect(ctl), .order = READY};
    struct terminal terminal;

    take_sample(&top);
    request_check(top.client);
    if (count == UINT64_MAX && terminal_enter(&terminal)) {
        top.client->timeout = ctl->endpoint.timeout = min(top.client->timeout, SERVER_TIMEOUT);
        while (show(&top, &terminal, interval))
            take_sample(&top);
        terminal_leave(&terminal);
    } else {
        print_frames(&top, interval, count);
    }
    sample_free(&top.sample);
    return 0;
}
