/* What is to survive a restart of each job and item, as the crash simulator sees it. It shares no
 * code with the records. To add a stored field, add it to a hash in looks.c. */
#pragma once

#include "sim/machine.h"

/* With instants in wall time. All zero if the thing does not exist. */
struct look {
    uint64_t facts;   /* a hash of what time does not change */
    uint64_t passing; /* a hash of what ends at `until` */
    nanos until;
};

struct thing {
    const char *kind;
    uint64_t name; /* an id, or a hash */
    struct look look;
};

extern const char JOB_KIND[], LIMIT_KIND[];

struct thing look_at_job(const struct machine *machine, const struct job *job);
/* Of its concurrency key, which it must have. */
struct thing look_at_limit(const struct job *job);
struct thing look_at_rate(const struct machine *machine, const struct tube *tube);
struct thing look_at_item(const struct machine *machine, const struct journal_item *item);

/* Visits every job and item. */
void look_at_all(const struct machine *machine, void (*visit)(void *context, struct thing thing),
                 void *context);

/* Whether two looks are the same at this wall time. */
bool looks_agree(struct look a, struct look b, nanos now);
