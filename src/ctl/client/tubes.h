/* Facts about every tube. Both return a new array, which is incomplete if the client has failed. */
#pragma once

#include "../util/json.h"
#include "client.h"

/* The names, in order of creation. */
json_t *tubes_names(struct client *client);

/* The stats-tube of each, by name. */
json_t *tubes_stats(struct client *client);

/* Reorders such an array: the greatest number under `key` first, and then, or if `key` is NULL, by
 * name. */
void tubes_sort(json_t *tubes, const char *key);

/* What is left of the pause in a tube's stats, rounded up. */
nanos tube_pause_left(const json_t *stats);

/* Adds "paused", for a table: that time, "yes" if it has no end in sight, or nothing. */
void tube_describe_pause(json_t *stats);
