/* Giving a tube the policy that the rules call for. */
#pragma once

#include "engine/policy.h"

/* Works the policy out afresh, and makes the tube a lane or not. Sets `*must_reindex` if each of
 * its ready and delayed jobs is now due a policy_index_review. False if memory ran out; it can be
 * tried again. The caller holds the tube. */
bool policy_refresh(struct engine *engine, struct tube *tube, bool *must_reindex);

/* Frees the tube's policy, if it has one with nothing set and nothing indexed. */
void policy_drop_if_unused(struct engine *engine, struct tube *tube);
/* Of a tube that has no jobs. */
void policy_free(struct engine *engine, struct tube *tube);
