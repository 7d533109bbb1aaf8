/* A tube's ready and delayed jobs by age, for `ttl`, and by body, for `unique`. Except for
 * policy_index_discard, these are only for tubes that have a policy. */
#pragma once

#include "engine/policy.h"

/* About what indexing adds to a job. */
size_t policy_index_cost(void);

/* Secures what the job needs to enter `tube`. */
bool policy_index_prepare(struct engine *engine, struct tube *tube, struct job *job);

/* As the job takes its place in its tube, and as it leaves that. Adding can only fail for a job
 * that was in the tube before the policy was. */
bool policy_index_add(struct engine *engine, struct job *job);
void policy_index_remove(struct engine *engine, struct job *job);

/* Frees what the job had for indexing. It is in no index. */
void policy_index_discard(struct engine *engine, struct job *job);

/* The tube's oldest job, or NULL. */
struct job *policy_index_oldest(const struct tube *tube);
/* An indexed job of `tube` with this body, or NULL. */
struct job *policy_index_find(const struct engine *engine, const struct tube *tube,
                              struct text body);
