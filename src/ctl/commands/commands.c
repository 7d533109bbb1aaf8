/* Connecting and printing results, for all commands. */
#include "commands.h"

#include "../client/request.h"
#include "../util/fail.h"

#include <inttypes.h>
#include <stdarg.h>
#include <unistd.h>

struct client *ctl_connect(struct ctl *ctl)
{
    client_open(&ctl->client);
    request_check(&ctl->client);
    return &ctl->client;
}

static void write_json(json_t *value, struct screen screen)
{
    size_t flags = JSON_INDENT(screen.width > 0 ? 2 : 0) | JSON_REAL_PRECISION(15);
    json_dumpf(allocated(value), stdout, flags);
}

void ctl_print_json(json_t *value)
{
    write_json(value, screen_measure());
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

struct listing listing_start(const struct ctl *ctl, const struct column *columns)
{
    return (struct listing){.as_json = ctl_given(ctl, OPTION_JSON),
                            .grid = {.columns = columns, .screen = screen_measure()}};
}

void listing_add(struct listing *listing, json_t *rows)
{
    for (size_t i = 0; listing->as_json && i < json_array_size(rows); i++) {
        fputs(listing->count++ == 0 ? "[" : ", ", stdout);
        write_json(json_array_get(rows, i), listing->grid.screen);
    }
    if (!listing->as_json)
        grid_print(stdout, &listing->grid, rows);
    json_array_clear(rows);
    flush_output();
}

void listing_end(struct listing *listing)
{
    if (listing->as_json)
        puts(listing->count == 0 ? "[]" : "]");
    else
        grid_print(stdout, &listing->grid, NULL); /* the titles, if no row brought them */
    flush_output();
}

void ctl_print_rows(const struct ctl *ctl, const struct column *columns, json_t *rows)
{
    struct listing listing = listing_start(ctl, columns);

    listing_add(&listing, rows);
    listing_end(&listing);
    json_decref(rows);
}

void ctl_print_count(const struct ctl *ctl, const char *verb, uint64_t jobs)
{
    if (ctl_given(ctl, OPTION_JSON))
        ctl_print_json(json_pack("{s:I}", verb, (json_int_t)jobs));
    else
        printf("%s %" PRIu64 " job%s\n", verb, jobs, plural(jobs));
}

bool ctl_can_confirm(const struct ctl *ctl)
{
    return ctl_given(ctl, OPTION_YES) || isatty(STDIN_FILENO);
}

bool ctl_confirm(const struct ctl *ctl, const char *format, ...)
{
    char answer[16];
    va_list arguments;

    if (ctl_given(ctl, OPTION_YES))
        return true;
    flush_output();
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, " on %s? [y/N] ", ctl->endpoint.name);
    return fgets(answer, sizeof answer, stdin) && (answer[0] == 'y' || answer[0] == 'Y');
}
