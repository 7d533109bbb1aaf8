/* The store binds an engine to a log: it records the engine's changes there, keeps the log short,
 * and brings the engine back from it. doc/storage.md has the guarantees.
 *
 * All calls come from the engine's thread. Whatever fails has logged its cause, and leaves the
 * store good only for closing and the engine only for freeing. */
#pragma once

#include "engine/engine.h"
#include "wal/log.h"

/* Takes over the log, even if it fails and returns NULL. Makes a new engine passive, restores it
 * from the log, and becomes its journal. A standby goes on like this, with store_turn. */
struct store *store_load(struct engine *engine, struct log *log);

/* Becomes the log's writer, and makes the engine active. */
bool store_activate(struct store *store);

/* Collects what the log has finished, compacts a little, and hands over the changes made since the
 * last call. It does not wait for I/O. After a failure, nothing more is committed. */
bool store_turn(struct store *store);

/* When store_turn is next needed, if nothing else happens: NEVER, or possibly at once. */
nanos store_next_turn(const struct store *store);

/* Leaves the engine without a journal, makes every change durable, and frees the store. */
bool store_close(struct store *store);
