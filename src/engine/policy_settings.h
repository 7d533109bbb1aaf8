/* The steps of setting a policy, which restoring one shares. */
#pragma once

#include "engine/policy.h"

/* Changes the setting only. On success the tube has a policy, if only an empty one, and its ready
 * and delayed jobs are due a policy_reindex each if `ttl` or `unique` went on or off. */
enum result policy_change(struct engine *engine, struct tube *tube, struct policy_setting setting);

/* In the form of a task's visit. */
enum result policy_reindex(struct engine *engine, struct job *job, struct tube *unused);

/* Frees the tube's policy, if it has one with nothing set and nothing indexed. */
void policy_retire_if_empty(struct engine *engine, struct tube *tube);
