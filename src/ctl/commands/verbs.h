/* The commands of the protocol, as the shell needs to know them. */
#pragma once

#include "../client/client.h"

struct verb {
    const char *name;
    /* A letter for each argument, for completion: t a tube, s a state, p a policy key, c a command,
     * m merge or replace, r a reserve mode, and - anything else. */
    const char *arguments;
    enum server_version since;
    int words_before_size; /* if data follows the line; otherwise, and for put, 0 */
};

/* Ends with one that has no name. */
extern const struct verb verbs[];

/* NULL if it is unknown. */
const struct verb *verb_find(struct text name);
