/* The places that engine_browse remembers, one for each cursor that it has given out. */
#pragma once

#include "engine/engine.h"

/* Unlinks the bookmarks that have come to the front of a tube's list, where each look at its first
 * job would have to pass them. `engine->bookmarks` is not NULL. */
void bookmarks_drop_leading(const struct engine *engine, struct list *jobs);

void bookmarks_free(struct engine *engine);
