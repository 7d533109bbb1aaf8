/* The write-ahead log: keeps an engine's jobs, pauses, policies and keys in a directory.
 * doc/storage.md has the format and the guarantees.
 *
 * All calls come from the engine's thread. Whatever fails has logged its cause. */
#pragma once

#include "engine/engine.h"

struct store_config {
    const char *directory;
    nanos sync_interval; /* 0 to sync before a change is settled, or NEVER */
    uint64_t file_size;
    bool salvage;

    /* Called from a helper thread when store_turn has something to collect. */
    void (*wake)(void *context);
    void *context;
};

/* In the calls below, `wall_offset` is the wall clock minus the engine's, modulo 2^64. */

/* Restores a new engine from the directory, and becomes its journal. After a failure, which returns
 * NULL, the engine is only good for freeing. */
struct store *store_open(struct engine *engine, const struct store_config *config,
                         nanos wall_offset);

/* Collects what the disk has finished, compacts a little, and hands over the changes made since the
 * last call. It does not wait for the disk. False once the log cannot be trusted with more: nothing
 * settles after that. */
bool store_turn(struct store *store, nanos wall_offset);

/* When store_turn is next needed, if nothing else happens: NEVER, or possibly at once. */
nanos store_next_turn(const struct store *store);

/* Leaves the engine without a journal, syncs every change, and frees the store. */
bool store_close(struct store *store);
