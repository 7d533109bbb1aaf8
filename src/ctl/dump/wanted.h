/* Which tubes a dump is of. */
#pragma once

#include "../client/client.h"

#include <jansson.h>

struct wanted {
    json_t *names;                        /* as keys: tubes and patterns. None means all tubes */
    bool has_prefix[NAME_MAX_LENGTH + 1]; /* by length: whether any pattern's prefix has it */
};

/* From a list of tubes and patterns that ends with NULL. A tube brings its lanes with it. Ends the
 * program on a failure. The caller frees `names`. */
struct wanted wanted_new(struct client *client, char **names);

static inline bool wanted_is_all(const struct wanted *wanted)
{
    return json_object_size(wanted->names) == 0;
}

/* For a pattern: whether all the tubes that it covers are wanted. */
bool wanted_has(const struct wanted *wanted, const char *tube_or_pattern);

/* Whether the pattern covers any of them. */
bool wanted_overlaps(const struct wanted *wanted, const char *pattern);
