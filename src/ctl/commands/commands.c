/* Connecting and printing results, for all commands. */
#include "commands.h"

#include "../client/request.h"
#include "../display/grid.h"
#include "../util/fail.h"

#include <inttypes.h>

struct client *ctl_connect(struct ctl *ctl)
{
    client_open(&ctl->client);
    request_check(&ctl->client);
    return &ctl->client;
}

void ctl_print_json(json_t *value)
{
    size_t indent = screen_measure().width > 0 ? 2 : 0;
    json_dumpf(allocated(value), stdout, JSON_INDENT(indent) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(value);
}

void ctl_print_fields(const struct ctl *ctl, json_t *object)
{
    if (ctl_given(ctl, OPTION_JSON))
        ctl_print_json(json_incref(object));
    else
        grid_print_fields(stdout, object);
    json_decref(object);
}

void ctl_print_rows(const struct ctl *ctl, const struct column *columns, json_t *rows)
{
    if (ctl_given(ctl, OPTION_JSON))
        ctl_print_json(json_incref(rows));
    else
        grid_print(stdout, screen_measure(), columns, rows);
    json_decref(rows);
}

void ctl_print_count(const struct ctl *ctl, const char *verb, uint64_t jobs)
{
    if (ctl_given(ctl, OPTION_JSON))
        ctl_print_json(json_pack("{s:I}", verb, (json_int_t)jobs));
    else
        printf("%s %" PRIu64 " job%s\n", verb, jobs, jobs == 1 ? "" : "s");
}
