/* The passive role: the engine takes its state from a store's records, at a start or as a standby.
 *
 * A passive engine has no clients, runs no timers and ignores the memory limit, but keeps all its
 * indexes. Names must be valid, and instants on the engine's clock. Whatever returns false has run
 * out of memory, and leaves the engine good only for freeing. */
#pragma once

#include "engine/key.h"
#include "engine/policy.h"
#include "engine/status.h"

/* All of a job. */
struct stored_job {
    uint64_t id;
    struct text tube; /* in restore_status, empty if it is the same */
    struct job_status status;
    struct text note; /* in restore_status, with NULL data if it is the same */
    nanos created;
    uint32_t ttr;
    struct text body;
    struct text key; /* empty if it has none */
    nanos key_span;
    struct tag_names tags;
};

struct stored_tube {
    nanos pause, paused_until; /* both 0 if it is not paused */
    nanos rate_used_until, rate_time_left;
};

struct stored_policy {
    struct policy_settings settings;
    uint32_t from_file; /* a bit for each key that the policy file set */
};

/* Makes an engine that has no clients passive. */
void restore_begin(struct engine *engine);
/* Makes it active. No id below `next_id`, nor any that has been restored, will be issued. */
bool restore_finish(struct engine *engine, uint64_t next_id);

/* Replaces any job with that id; the journal hears of a removal and an addition. */
bool restore_job(struct engine *engine, const struct stored_job *stored);
/* These two do nothing if there is no such job. */
bool restore_status(struct engine *engine, const struct stored_job *stored);
void restore_deletion(struct engine *engine, uint64_t id);

bool restore_tube(struct engine *engine, struct text name, const struct stored_tube *stored);
/* `name` is a tube's or a pattern. Tubes follow the rule after some ticks, or restore_finish. */
bool restore_policy(struct engine *engine, struct text name, const struct stored_policy *stored);
/* Replaces any remembered key of that name. */
bool restore_key(struct engine *engine, struct text tube, struct text name, uint64_t job_id,
                 nanos deadline);
