/* The commands, and what they share. */
#pragma once

#include "../client/client.h"
#include "../display/grid.h"
#include "options.h"

#include <jansson.h>

struct ctl {
    struct options options;
    struct endpoint endpoint;
    struct memory memory;
    struct client client;
};

/* Opens the connection, or ends the program. A command checks its arguments first. */
struct client *ctl_connect(struct ctl *ctl);

static inline bool ctl_given(const struct ctl *ctl, enum option_id id)
{
    return ctl->options.values[id] != NULL;
}

/* These write a result, for people or as JSON, and take over the value. */
void ctl_print_json(json_t *value);
void ctl_print_fields(const struct ctl *ctl, json_t *object);
void ctl_print_rows(const struct ctl *ctl, const struct column *columns, json_t *rows);
/* "kicked 3 jobs", or {"kicked": 3}. */
void ctl_print_count(const struct ctl *ctl, const char *verb, uint64_t jobs);

/* The same as ctl_print_rows, a part at a time, for lists of any length. */
struct listing {
    bool as_json;
    struct grid grid;
    size_t count;
};
struct listing listing_start(const struct ctl *ctl, const struct column *columns);
/* Prints the rows, and empties their array for the next. */
void listing_add(struct listing *listing, json_t *rows);
void listing_end(struct listing *listing);

/* Whether there is --yes, or a terminal to ask on. */
bool ctl_can_confirm(const struct ctl *ctl);
/* Asks the question, with the server's name added, unless there is --yes. True if the answer is
 * yes. */
__attribute__((format(printf, 2, 3))) bool ctl_confirm(const struct ctl *ctl, const char *format,
                                                       ...);

/* `operands` ends with NULL, and is as long as main.c's table allows. Returns the exit status. */
typedef int command_function(struct ctl *ctl, char **operands);

command_function command_put, command_work, command_wait;
command_function command_tubes, command_stats, command_lanes, command_groups, command_connections;
command_function command_jobs, command_show, command_top;
command_function command_kick, command_retry, command_move, command_delete, command_flush;
command_function command_pause, command_resume, command_drain, command_undrain, command_disconnect;
command_function command_servers, command_handover;
command_function command_policy, command_dump, command_restore, command_shell, command_ping;
