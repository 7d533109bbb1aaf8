/* Ties the log to the event loop. */
#pragma once

#include "options.h"

#include "engine/engine.h"

#include <ev.h>

/* Restores a new engine from the log directory, and becomes its journal. Logs the cause and returns
 * NULL on failure. If the log fails later, the process ends: see doc/storage.md. */
struct storage *storage_start(struct ev_loop *loop, struct engine *engine,
                              const struct options *options);

/* Leaves the engine without a journal and syncs every change. False, with the cause logged, if it
 * could not. Frees the storage either way. */
bool storage_stop(struct storage *storage);
