/* What becomes of a job that fails or grows old: `max-attempts`, `max-crashes`, `backoff`, `ttl`
 * and `dead-letter`. These are only for tubes that have a policy. */
#pragma once

#include "engine/policy.h"
#include "transition.h"

/* Ends a reservation that did not finish the job. It goes to `to`, which is prepared, unless the
 * policy says otherwise. */
void policy_take_back(struct engine *engine, struct job *job, struct target to);

/* For a ready or delayed job. True if it has expired, and a step has been taken to remove it. */
bool policy_expire_if_old(struct engine *engine, struct job *job);

/* Expires a slice of the tube's jobs, and sets its timer for the rest. */
void policy_expire_some(struct engine *engine, struct tube *tube);
