/* Restores the policies and pauses of a dump.
 *
 * A policy is set before the jobs that follow it, so that a limit such as max-reserved is in force
 * when workers see them. Only the keys that would refuse those jobs wait for the end. Policies on
 * consecutive lines are set together, in batches. */
#pragma once

#include "../client/policies.h"
#include "../commands/loader.h"

/* Rules that own their names and policies, and the line of each. */
struct rules {
    struct policy_rule *items;
    uint64_t *lines;
    size_t count;
};

struct settings {
    struct loader *loader;
    bool may_delete;    /* a ttl may delete jobs that the server has */
    struct rules batch; /* read, and not yet set */
    struct rules late;  /* the keys that wait for the end */
    json_t *pauses;     /* by tube */
};

struct settings settings_new(struct loader *loader, bool may_delete);

/* These are about the loader's current line. */
void settings_add_pause(struct settings *settings, const char *tube, nanos duration);
void settings_add_policy(struct settings *settings, const char *tube, json_t *policy);

/* Sets the policies that have been added. It must precede the next job. */
void settings_flush(struct settings *settings);

/* After the last line: sets what waited for that, and frees the settings. */
void settings_finish(struct settings *settings);
