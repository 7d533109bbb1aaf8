/* The engine's side of idempotency keys. */
#pragma once

#include "engine/key.h"

bool key_table_open(struct engine *engine);
/* Every job must be gone. Also takes a table that did not open. */
void key_table_close(struct engine *engine);

/* The key of a job in that tube, or else one that is still remembered, or NULL. */
const struct key *key_find(const struct engine *engine, struct text tube, struct text name);

/* Gives a detached job the key that it is to have in `tube`. False if memory ran out. */
bool key_attach(struct engine *engine, struct job *job, struct text tube, struct text name,
                nanos span);
/* Frees the key of a job that was never added, if it has one. */
void key_discard(struct engine *engine, struct job *job);

/* For a job with a key that is being added: secures memory, and then lets the key be found. */
bool key_prepare(struct engine *engine, const struct job *job);
void key_publish(struct engine *engine, struct job *job);

/* For a job that is moving. The first makes its key for the new tube, or returns NULL if memory ran
 * out. The second gives the job that key. */
struct key *key_copy(struct engine *engine, const struct key *key, struct text tube);
void key_replace(struct engine *engine, struct job *job, struct key *key);

/* Takes the key off a job that is being deleted, and remembers it if it was meant to last. In a
 * passive engine, that is left to the key's own record. */
void key_outlive(struct engine *engine, struct job *job);
