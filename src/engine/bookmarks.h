/* The places that engine_browse remembers, one for each cursor that it has given out. */
#pragma once

#include "engine/engine.h"

void bookmarks_free(struct engine *engine);
