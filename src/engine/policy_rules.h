/* What the policies decide. The engine asks at these few points, and only about a tube that has a
 * policy, so other tubes pay one test of a pointer. */
#pragma once

#include "engine/policy.h"
#include "transition.h"

/* On a put: the job that `unique` makes it a repeat of, and whether `max-jobs` lets it in. */
const struct job *policy_find_twin(const struct engine *engine, const struct job *job);
bool policy_admits(struct tube *tube);

/* Around a reservation: `max-reserved` and `rate`. */
bool policy_allows_reservation(const struct engine *engine, const struct tube *tube);
void policy_note_reservation(struct engine *engine, struct tube *tube);

/* When a reservation ends with the job unfinished: where `max-attempts`, `dead-letter` and
 * `backoff` send it instead of `to`. Takes and returns a prepared place. */
struct place policy_reroute(struct engine *engine, struct job *job, struct place to);

/* `ttl`, for one ready or delayed job. The second is true if it took the job away. */
bool policy_is_old(const struct engine *engine, const struct job *job);
bool policy_expire_if_old(struct engine *engine, struct job *job);

/* When the tube's timer fires. */
void policy_tick(struct engine *engine, struct tube *tube);

/* Drops the policy of a tube that has nothing indexed, and its hold on the tube. */
void policy_free(struct engine *engine, struct tube *tube);
