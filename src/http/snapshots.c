/* What the dashboard polls about the server and its tubes. */
#include "dashboard_state.h"
#include "engine/lanes.h"
#include "engine/policy.h"
#include "exposition.h"
#include "json_api.h"
#include "protocol/policy_text.h"
#include "routes.h"
#include "tube_walk.h"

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
            json_object_set_new(object, row->key.data, value_of(row)); /* a literal */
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
        "obstacle", service_obstacle_text(service),
        "isStored", service->engine->journal != NULL,
        "clock", (double)(service->engine->now - service->started) / SECOND,
        "receipts", (json_int_t)dashboard_of(exchange)->receipts.count,
        "facts", server_statistics(service, true),
        "stats", server_statistics(service, false)));
    /* clang-format on */
}

/* What the page shows of a tube, beyond what stats-tube has. */
static size_t add_extras(const struct engine *engine, const struct tube *tube,
                         struct statistic *rows)
{
    const struct tube *parent = lanes_parent(tube);
    const uint64_t *own = tube->counts.in_state; /* without its lanes' */
    const struct statistic extras[] = {
        {TEXT("next-ready-age"), .number = tube_next_ready_age(engine, tube) / SECOND},
        {TEXT("has-policy"), .number = policy_is_set(tube)},
        {TEXT("is-dead-letter"), .number = policy_is_dead_letter_tube(engine, tube)},
        {TEXT("workers"), .number = tube_worker_count(tube)},
        {TEXT("lanes"), .number = lanes_count(tube)},
        {TEXT("parent-length"), .number = parent ? parent->name_length : 0},
        {TEXT("own-ready"), .number = own[JOB_READY]},
        {TEXT("own-reserved"), .number = own[JOB_RESERVED]},
        {TEXT("own-delayed"), .number = own[JOB_DELAYED]},
        {TEXT("own-buried"), .number = own[JOB_BURIED]},
    };
    memcpy(rows, extras, sizeof extras);
    return sizeof extras / sizeof *extras;
}

/* The tube's name and figures, or else the names of those columns. */
static json_t *tube_row(const struct engine *engine, const struct tube *tube, bool is_header)
{
    struct statistic rows[2 * STATISTICS_MAX];
    size_t count = statistics_of_tube(engine, tube, rows);
    json_t *line = json_pack("[s]", is_header ? "name" : tube->name);

    count += add_extras(engine, tube, rows + count);
    for (const struct statistic *row = rows; row < rows + count; row++)
        json_array_append_new(line, is_header ? json_stringn(row->key.data, row->key.length)
                                              : value_of(row));
    return line;
}

static void produce_row(struct exchange *exchange)
{
    struct engine *engine = exchange_engine(exchange);
    struct tube_walk *walk = exchange->state;

    if (walk->current) {
        if (!lanes_parent(walk->current))
            api_add_line(exchange, tube_row(engine, walk->current, false));
        tube_walk_advance(walk, engine);
    }
    exchange->is_complete = !walk->current;
}

static void end_rows(struct exchange *exchange)
{
    tube_walk_end(exchange->state, exchange_engine(exchange));
}

/* An array on each line: the names of the columns, and then each tube that is not a lane, or
 * just the one named. */
void serve_tubes(struct exchange *exchange)
{
    static const struct source source = {.produce = produce_row, .close = end_rows};
    struct engine *engine = exchange_engine(exchange);
    struct text name = exchange_parameter(exchange, "name");

    api_add_line(exchange, tube_row(engine, engine->default_tube, true));
    if (name.data) {
        const struct tube *tube = tube_find(engine, name);
        exchange->content_type = API_LINES;
        if (tube)
            api_add_line(exchange, tube_row(engine, tube, false));
        return;
    }

    struct tube_walk *walk = api_stream(exchange, &source, sizeof *walk);
    if (walk)
        tube_walk_begin(walk, engine);
}

/* What is set for the tube or pattern `name` itself, as one entry of list-policies has it. */
void serve_policy(struct exchange *exchange)
{
    struct text name = exchange_parameter(exchange, "name");
    const struct policy_rule *rule =
        name.data ? policy_rule_find(exchange_engine(exchange), name) : NULL;

    for (int key = 0; rule && key < POLICY_KEY_COUNT; key++) {
        if (!rule->settings.values[key])
            continue;
        buffer_printf(&exchange->text, "%s: ", policy_key_name(key));
        policy_text_add_value(&exchange->text, &rule->settings, key);
        buffer_add_string(&exchange->text, "\n");
    }
}
