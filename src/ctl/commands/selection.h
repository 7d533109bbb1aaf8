/* Finds the jobs that a command's TUBE, STATE, --match and --count name. These functions end the
 * program on a failure. */
#pragma once

#include "../util/ids.h"
#include "commands.h"

/* A tube or lane, and its own jobs in each of the selected states. */
struct selected_tube {
    char *name;
    uint64_t jobs[STATE_COUNT];
};

struct selection {
    const char *tube;
    unsigned states;
    const char *match;    /* text that the body must contain, or NULL */
    uint64_t limit;       /* on the number of jobs */
    bool with_lanes;      /* the tube's lanes are searched too */
    bool only_failed;     /* buried jobs, and those dead-lettered from another tube */
    bool skips_held;      /* leaves out the jobs that wait for a group */
    const char *excluded; /* a lane to leave out, or NULL */

    /* If it is an object, selection_ids adds each group of the jobs, with the id of a member. */
    json_t *groups;

    /* Filled in by selection_count. */
    struct selected_tube *tubes;
    size_t tube_count;
    uint64_t total;    /* their jobs, before any filter or limit */
    uint64_t in_lanes; /* the jobs in lanes that are not searched */
};

/* Checks the arguments. Without a `state`, the selection has `otherwise`. */
struct selection selection_new(const struct ctl *ctl, const char *tube, const char *state,
                               unsigned otherwise);
void selection_free(struct selection *selection);

/* Finds the tubes that have jobs in the selected states. */
void selection_count(struct selection *selection, struct client *client);

/* After that, the ids of the jobs. Those of one tube and state are in order of arrival. */
struct ids selection_ids(const struct selection *selection, struct client *client);
