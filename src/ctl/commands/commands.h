/* The commands, and what they share. */
#pragma once

#include "../client/client.h"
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
struct column;
void ctl_print_json(json_t *value);
void ctl_print_fields(const struct ctl *ctl, json_t *object);
void ctl_print_rows(const struct ctl *ctl, const struct column *columns, json_t *rows);
/* "kicked 3 jobs", or {"kicked": 3}. */
void ctl_print_count(const struct ctl *ctl, const char *verb, uint64_t jobs);

/* `operands` ends with NULL, and is as long as main.c's table allows. Returns the exit status. */
typedef int command_function(struct ctl *ctl, char **operands);

command_function command_put, command_work;
command_function command_tubes, command_stats, command_jobs, command_show, command_connections;
command_function command_kick, command_delete, command_move, command_flush, command_disconnect;
command_function command_pause, command_resume, command_drain, command_undrain, command_policy;
command_function command_dump, command_restore, command_top, command_shell;
