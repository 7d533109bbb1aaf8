/* `max-jobs`, `max-reserved`, `rate` and `burst`. On a parent, each applies to all its lanes
 * together. */
#pragma once

#include "engine/policy.h"

/* Counts it for the tube and its parent, each if it has a policy. */
void policy_count(struct tube *tube, enum policy_counter counter);

/* Whether the tube and its parent take one more job. Counts a refusal. */
bool policy_admits(struct tube *tube);

/* Whether the tube or its parent has `max-reserved`. */
bool policy_limits_reserved(const struct tube *tube);

/* Of a tube with a policy: when its own limits next allow a reservation. That is 0 or in the past
 * if they do now, and NEVER if a reservation must end first. */
nanos policy_opens_at(const struct tube *tube);

/* Uses a turn of the rate of the tube, and of its parent. */
void policy_use_turn(struct engine *engine, struct tube *tube);
/* When the tube's rate next allows a reservation, or else has nothing more to remember. */
nanos policy_next_rate_event(const struct engine *engine, const struct tube *tube);
