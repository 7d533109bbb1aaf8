/* The figures that the dashboard polls, as JSON. They come from the table of statistics. */
#include "dashboard_state.h"
#include "engine/policy.h"
#include "exposition.h"
#include "health.h"
#include "json_api.h"
#include "routes.h"
#include "tube_walk.h"

enum { TUBES_PER_STEP = 8 };

static json_t *value_of(const struct statistic *row)
{
    if (statistic_is_string(row))
        return json_string(row->string);
    if (row->kind == STATISTIC_CPU_TIME)
        return json_real((double)row->number / SECOND);
    return row->number <= INT64_MAX ? json_integer((json_int_t)row->number)
                                    : json_real((double)row->number);
}

/* Those that are strings, or those that are not. */
static json_t *server_statistics(const struct service *service, bool strings)
{
    struct statistic rows[STATISTICS_MAX];
    size_t count = statistics_of_server(service, rows);
    json_t *object = json_object();

    for (const struct statistic *row = rows; row < rows + count; row++) {
        if (statistic_is_string(row) == strings)
            json_object_setn_new(object, row->key.data, row->key.length, value_of(row));
    }
    return object;
}

static json_t *allowed_commands(enum role role)
{
    json_t *verbs = json_array();
    for (const struct command *command = commands; command < commands + COMMAND_COUNT; command++) {
        if (role >= command->role)
            json_array_append_new(verbs, json_stringn(command->name.data, command->name.length));
    }
    return verbs;
}

void serve_overview(struct exchange *exchange)
{
    struct service *service = exchange->http->service;

    exchange->content_type = "application/json";
    /* clang-format off */
    api_add_line(exchange, json_pack("{ss sb so ss? sb sf sI so so}",
        "role", role_name(exchange->role),
        "hasTokens", access_has_tokens(exchange->http->settings.access),
        "commands", allowed_commands(exchange->role),
        "obstacle", health_obstacle(service),
        "isStored", service->engine->journal != NULL,
        "clock", (double)(service->engine->now - service->started) / SECOND,
        "receipts", (json_int_t)dashboard_of(exchange)->receipts.count,
        "facts", server_statistics(service, true),
        "stats", server_statistics(service, false)));
    /* clang-format on */
}

static json_t *tube_columns(const struct engine *engine)
{
    struct statistic rows[STATISTICS_MAX];
    size_t count = statistics_of_tube(engine, engine->default_tube, rows);
    json_t *columns = json_pack("[sss]", "name", "next-ready-age", "has-policy");

    for (size_t i = 0; i < count; i++)
        json_array_append_new(columns, json_stringn(rows[i].key.data, rows[i].key.length));
    return columns;
}

static json_t *tube_row(const struct engine *engine, const struct tube *tube)
{
    struct statistic rows[STATISTICS_MAX];
    size_t count = statistics_of_tube(engine, tube, rows);
    json_int_t age = (json_int_t)(tube_next_ready_age(engine, tube) / SECOND);
    json_t *row = json_pack("[sIi]", tube->name, age, policy_is_set(tube));

    for (size_t i = 0; i < count; i++)
        json_array_append_new(row, value_of(&rows[i]));
    return row;
}

static void produce_rows(struct exchange *exchange)
{
    struct engine *engine = exchange_engine(exchange);
    struct tube_walk *walk = exchange->state;

    for (int i = 0; i < TUBES_PER_STEP && walk->current; i++) {
        api_add_line(exchange, tube_row(engine, walk->current));
        tube_walk_advance(walk, engine);
    }
    exchange->is_complete = !walk->current;
}

static void end_rows(struct exchange *exchange)
{
    tube_walk_end(exchange->state, exchange_engine(exchange));
}

/* An array on each line: the names of the columns, and then each tube, or just the one named. */
void serve_tubes(struct exchange *exchange)
{
    static const struct source source = {.produce = produce_rows, .close = end_rows};
    struct engine *engine = exchange_engine(exchange);
    struct text name = exchange_parameter(exchange, "name");
    struct tube *named = name.data ? tube_find(engine, name) : NULL;

    api_add_line(exchange, tube_columns(engine));

    struct tube_walk *walk = api_stream(exchange, &source, sizeof *walk);
    if (walk && named)
        tube_walk_begin_at(walk, named);
    else if (walk && !name.data)
        tube_walk_begin(walk, engine);
}
