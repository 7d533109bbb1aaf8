/* A tube's ready and delayed jobs by age, for `ttl`, and by body, for `unique`. Unless it says
 * otherwise, each function is only for a tube that has a policy. */
#pragma once

#include "engine/policy.h"

/* About what indexing adds to a job. */
size_t policy_index_cost(void);

/* Allocates what the job needs to enter `tube`. False if memory ran out. */
bool policy_index_prepare(struct engine *engine, struct tube *tube, struct job *job);

/* Called as the job enters a state in its tube, and as it leaves it. Adding can only fail for a job
 * that was in the tube before the policy was set. */
bool policy_index_add(struct engine *engine, struct job *job);
void policy_index_remove(struct engine *engine, struct job *job);

/* For any job in a tube, after its policy has changed. False if memory ran out. */
bool policy_index_review(struct engine *engine, struct job *job);

enum { POLICY_INDEX_LOOK_AHEAD = 32 };
/* Speeds up the review of that many jobs, from this one on in its list. */
void policy_index_look_ahead(struct engine *engine, const struct job *job);

/* For any job with extras: offers its entry to memory_move, and points that at the job. */
void policy_index_move(struct engine *engine, struct job *job);

/* For any job that is in no index: frees what it had for indexing. */
void policy_index_discard(struct engine *engine, struct job *job);

/* The job whose ttl started first, or NULL. */
struct job *policy_index_oldest(const struct tube *tube);
/* An indexed job of `tube` with this body and concurrency key, which may be empty; or NULL. */
struct job *policy_index_find(const struct engine *engine, const struct tube *tube,
                              struct text body, struct text concurrency_key);
