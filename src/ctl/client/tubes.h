/* Facts about tubes. If the client fails, the results are incomplete. */
#pragma once

#include "../util/json.h"
#include "client.h"

/* A new array of the names, in order of creation. */
json_t *tubes_names(struct client *client);

/* A new array of the stats-tube of each, by name. If `keep` is not NULL, only of those whose YAML
 * it accepts. */
json_t *tubes_stats(struct client *client, bool (*keep)(struct text stats));

/* Whether a policy key is in force on the tube. False too if the server cannot or will not say. */
bool tube_has_policy(struct client *client, const char *tube, const char *key);

/* Reorders such an array: the greatest number under `key` first, and then, or if `key` is NULL, by
 * name. */
void tubes_sort(json_t *tubes, const char *key);

/* What is left of the pause in a tube's stats, rounded up. */
nanos tube_pause_left(const json_t *stats);

/* Adds "paused", for a table: that time, "yes" if it has no end in sight, or nothing. */
void tube_describe_pause(json_t *stats);
