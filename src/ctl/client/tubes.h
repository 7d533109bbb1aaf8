/* Facts about tubes. If the client fails, the results are incomplete. */
#pragma once

#include "../util/json.h"
#include "client.h"

/* Names of tubes, and how far tubes_next has got through them. */
struct tubes {
    char **names;
    size_t count;
    size_t asked, answered;
};

/* All of the server's tubes, in the order of tube_names_compare. */
struct tubes tubes_list(struct client *client);
void tubes_free(struct tubes *tubes);

/* Gives the next tube's name, and its YAML for `verb`: stats-tube or stats-policy. Skips tubes that
 * have gone. It asks in batches, so the client is not free for other commands until this has
 * returned false. */
bool tubes_next(struct tubes *tubes, struct client *client, const char *verb, const char **name,
                struct text *yaml);

/* Like strcmp, but runs of digits compare as numbers, so that "jobs-9" comes before "jobs-10". */
int tube_names_compare(const char *a, const char *b);

/* Whether a policy key is in force on the tube. False too if the server cannot or will not say. */
bool tube_has_policy(struct client *client, const char *tube, const char *key);

/* What is left of the pause in a tube's stats, rounded up. */
nanos tube_pause_left(struct text stats);

/* Adds "paused" to a table's row: that time, "yes" if it has no end in sight, or nothing. */
void tube_describe_pause(json_t *row, nanos left);
