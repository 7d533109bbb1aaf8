/* Drives a store from the event loop, whether its log lies in a directory or in a database. */
#pragma once

#include "engine/engine.h"
#include "options.h"
#include "wal/log.h"

#include <ev.h>

struct storage;

/* Whatever fails here has logged the cause. */

struct storage *storage_new(struct ev_loop *loop);
/* Its store must be closed. */
void storage_free(struct storage *storage);

/* Asks for a turn of the loop. For a log's threads; `context` is the storage. */
void storage_wake(void *context);

/* The log of -b, not yet loaded. */
struct log *storage_open_directory(struct storage *storage, const struct options *options,
                                   struct memory *memory);

/* As store_load, store_activate and store_close. The last is true if there is no store. */
bool storage_load(struct storage *storage, struct engine *engine, struct log *log);
bool storage_activate(struct storage *storage);
bool storage_close(struct storage *storage);
