/* Defragmentation: moving blocks out of sparse slabs, so that a few old jobs cannot keep memory
 * from new ones of another size. */
#pragma once

#include "engine/engine.h"

/* Does a slice of the pass that is under way, or starts one if the gaps call for it. */
void defrag_tick(struct engine *engine);

/* Starts a pass, unless it could not close `least` bytes of gaps. None may be under way. */
bool defrag_start(struct engine *engine, size_t least);
/* Ends the pass, if there is one. */
void defrag_stop(struct engine *engine);
