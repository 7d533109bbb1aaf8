#include "history.h"

#include "dashboard_state.h"
#include "engine/lanes.h"
#include "json_api.h"
#include "routes.h"

enum { TUBES_CONSIDERED = 256, SAMPLES_PER_STEP = 16 };

static void copy_levels(uint64_t figures[HISTORY_FIGURES], const struct state_counts *counts)
{
    memcpy(figures, counts->in_state, sizeof counts->in_state);
}

/* Leaves them as they are for a tube that does not exist. */
static void read_figures(const struct history *history, const struct series *series,
                         uint64_t figures[HISTORY_FIGURES])
{
    const struct engine *engine = history->service->engine;
    const struct tube *tube = tube_find(engine, text_of(series->tube));

    if (series == &history->server) {
        copy_levels(figures, &engine->counts);
        figures[HISTORY_PUTS] = engine->total_jobs;
        figures[HISTORY_DELETES] = engine->total_deletes;
    } else if (tube) {
        copy_levels(figures, lanes_counts(tube));
        figures[HISTORY_PUTS] = tube->totals.jobs;
        figures[HISTORY_DELETES] = tube->totals.deletes;
    }
}

static void take_sample(struct history *history, struct series *series)
{
    uint64_t figures[HISTORY_FIGURES] = {0};

    read_figures(history, series, figures);
    for (int i = 0; i < HISTORY_COUNTERS; i++) {
        uint64_t total = figures[HISTORY_LEVELS + i];
        if (total >= series->totals[i]) /* or else the tube was made anew */
            figures[HISTORY_LEVELS + i] -= series->totals[i];
        series->totals[i] = total;
    }
    for (int i = 0; i < HISTORY_FIGURES; i++) {
        series->samples[history->count % HISTORY_SAMPLES][i] = min(figures[i], UINT32_MAX);
        if (figures[i] > 0)
            series->last_busy = history->count;
    }
}

/* An empty name finds a series that is free. */
static struct series *find_series(struct history *history, struct text name)
{
    for (int i = 0; i < HISTORY_TUBES; i++) {
        if (text_equals(text_of(history->tubes[i].tube), name))
            return &history->tubes[i];
    }
    return NULL;
}

static void follow(struct history *history, struct series *series, struct text name)
{
    *(char *)mempcpy(series->tube, name.data, name.length) = '\0';
    series->first = series->last_busy = history->count;
    series->last_asked = 0;
}

static void follow_busy_tubes(struct history *history)
{
    struct series *vacant = find_series(history, text_of(""));
    int considered = 0;

    list_for_each (link, &history->service->engine->tubes) {
        const struct tube *tube = container_of(link, struct tube, link);
        if (!vacant || considered++ == TUBES_CONSIDERED)
            break;
        if ((tube->totals.jobs > 0 || state_counts_total(lanes_counts(tube)) > 0) &&
            !lanes_parent(tube) && !find_series(history, tube_name(tube))) {
            follow(history, vacant, tube_name(tube));
            vacant = find_series(history, text_of(""));
        }
    }
}

static void on_second(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct history *history = container_of(timer, struct history, timer);

    follow_busy_tubes(history);
    take_sample(history, &history->server);
    for (struct series *it = history->tubes; it < history->tubes + HISTORY_TUBES; it++) {
        if (history->count - it->last_busy > HISTORY_SAMPLES)
            it->tube[0] = '\0';
        if (it->tube[0])
            take_sample(history, it);
    }
    history->times[history->count++ % HISTORY_SAMPLES] = clock_now() - history->service->started;
    ev_timer_again(loop, timer); /* after a stall, libev would catch up with a sample at once */
}

void history_start(struct history *history, struct ev_loop *loop, struct service *service)
{
    history->loop = loop;
    history->service = service;
    ev_timer_init(&history->timer, on_second, 0, 1);
    ev_timer_start(loop, &history->timer);
}

void history_stop(struct history *history)
{
    ev_timer_stop(history->loop, &history->timer);
}

static struct series *ask_for_tube(struct history *history, struct text name)
{
    struct series *series = find_series(history, name);

    if (!series) {
        series = history->tubes;
        for (struct series *it = series; it < history->tubes + HISTORY_TUBES; it++) {
            if (series->tube[0] && (!it->tube[0] || it->last_asked < series->last_asked))
                series = it;
        }
        follow(history, series, name);
    }
    series->last_asked = history->service->engine->now;
    series->last_busy = history->count;
    return series;
}

struct reading {
    struct text tube; /* empty for the server */
    uint64_t next;
};

/* The oldest sample only serves to give the next one its interval. */
static void produce_samples(struct exchange *exchange)
{
    struct history *history = &dashboard_of(exchange)->history;
    struct reading *reading = exchange->state;
    const struct series *series =
        reading->tube.length > 0 ? ask_for_tube(history, reading->tube) : &history->server;
    uint64_t oldest = max(series->first, saturating_sub(history->count, HISTORY_SAMPLES));

    reading->next = max(reading->next, oldest + 1);
    for (int step = 0; step < SAMPLES_PER_STEP && reading->next < history->count; step++) {
        uint64_t number = reading->next++;
        nanos time = history->times[number % HISTORY_SAMPLES];
        nanos interval = time - history->times[(number - 1) % HISTORY_SAMPLES];
        json_t *row = json_pack("[III]", (json_int_t)number, (json_int_t)(time / MILLISECOND),
                                (json_int_t)(interval / MILLISECOND));
        for (int i = 0; i < HISTORY_FIGURES; i++)
            json_array_append_new(row, json_integer(series->samples[number % HISTORY_SAMPLES][i]));
        api_add_line(exchange, row);
    }
    exchange->is_complete = reading->next >= history->count;
}

/* A line for each sample from number `from` on: its number, its time and the interval before it in
 * milliseconds, and its figures. */
void serve_history(struct exchange *exchange)
{
    static const struct source source = {.produce = produce_samples};
    struct reading wanted = {0};

    if (!api_read_name(exchange, "tube", &wanted.tube) ||
        !api_read_number(exchange, "from", &wanted.next))
        return;
    struct reading *reading = api_stream(exchange, &source, sizeof *reading);
    if (reading)
        *reading = wanted;
}
