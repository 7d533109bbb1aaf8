/* The commands that show tubes, lanes, groups and connections. */
#include "../client/request.h"
#include "../client/tubes.h"
#include "../client/yaml.h"
#include "../util/fail.h"
#include "commands.h"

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
    struct client *client = ctl_connect(ctl);
    struct tubes tubes = tubes_list(client);
    struct listing listing = listing_start(ctl, columns);
    json_t *rows = allocated(json_array());
    const char *name;

    /* So that the names line up from one batch to the next. */
    for (size_t i = 0; i < tubes.count; i++)
        listing.grid.widths[0] = max(listing.grid.widths[0], strlen(tubes.names[i]));
    for (struct text stats; tubes_next(&tubes, client, "stats-tube", &name, &stats);) {
        json_t *row = yaml_to_json(stats);
        if (!listing.as_json)
            tube_describe_pause(row, tube_pause_left(stats));
        json_array_append_new(rows, row);
        if (tubes.answered == tubes.asked)
            listing_add(&listing, rows);
    }
    request_check(client);
    listing_add(&listing, rows);
    listing_end(&listing);
    json_decref(rows);
    tubes_free(&tubes);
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

static void print_pages(struct ctl *ctl, const struct column *columns, struct pager *pager)
{
    struct listing listing = listing_start(ctl, columns);

    for (struct text page; pager_next(pager, &ctl->client, &page);) {
        json_t *rows = yaml_list_to_json(page);
        listing_add(&listing, rows);
        json_decref(rows);
    }
    listing_end(&listing);
}

int command_lanes(struct ctl *ctl, char **operands)
{
    static const struct column columns[] = {
        {"LANE", "name", COLUMN_TEXT},
        {"WEIGHT", "weight", COLUMN_NUMBER},
        {"READY", "ready", COLUMN_NUMBER},
        {"DELAYED", "delayed", COLUMN_NUMBER},
        {"RESERVED", "reserved", COLUMN_NUMBER},
        {"BURIED", "buried", COLUMN_NUMBER},
        {"WAITED", "oldest", COLUMN_SECONDS},
        {"WORKED", "worked", COLUMN_SECONDS},
        {0},
    };
    const char *tube = argument_tube(operands[0]);
    struct pager pager = pager_new("list-lanes %s", tube);

    request_version(ctl_connect(ctl), SERVER_2_1, "lanes");
    request_stats(&ctl->client, tube);
    print_pages(ctl, columns, &pager);
    return 0;
}

int command_groups(struct ctl *ctl, char **operands)
{
    static const struct column columns[] = {
        {"GROUP", "name", COLUMN_TEXT},
        {"PENDING", "pending", COLUMN_NUMBER},
        {"BURIED", "buried", COLUMN_NUMBER},
        {"WAITING", "waiting-jobs", COLUMN_NUMBER},
        {0},
    };
    const char *group = operands[0] ? argument_name("group", text_of(operands[0])).data : NULL;
    struct client *client = ctl_connect(ctl);

    request_version(client, SERVER_2_1, "groups");
    if (group) {
        client_queue(client, "stats-group %s", group);
        ctl_print_fields(ctl, yaml_to_json(request_expect(client, "OK").body));
    } else {
        struct pager pager = pager_new("list-groups");
        print_pages(ctl, columns, &pager);
    }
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

    request_version(client, SERVER_2_0, "a list of connections");
    client_queue(client, "list-connections");
    ctl_print_rows(ctl, columns, yaml_list_to_json(request_expect(client, "OK").body));
    return 0;
}
