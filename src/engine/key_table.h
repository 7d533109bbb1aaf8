/* The engine's side of idempotency keys. */
#pragma once

#include "engine/key.h"

bool key_table_open(struct engine *engine);
/* Every job must be gone. Also takes a table that did not open. */
void key_table_close(struct engine *engine);

/* A published or remembered key with the same name and tube as this unpublished one, or NULL. */
const struct key *key_find_earlier(struct engine *engine, const struct key *key);

/* Secures what the job's key needs to be in `tube`, and moves it there if the job is elsewhere. */
bool key_prepare(struct engine *engine, struct job *job, const struct tube *tube);
/* Lets the key of a job that was just added be found. */
void key_publish(struct engine *engine, struct job *job);
/* Parts the key from a job that is being deleted, and remembers it if it was meant to last. */
void key_outlive(struct engine *engine, struct job *job);

/* Of an unpublished key, or NULL. */
void key_free(struct engine *engine, struct key *key);
