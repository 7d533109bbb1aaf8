/* Moving the engine's blocks in memory, for defrag.c. Each function offers something and all that
 * it owns to memory_move, and updates the pointers to whatever moved. */
#pragma once

#include "engine/key.h"

/* The engine's own tables and heaps. */
void relocate_indexes(struct engine *engine);
/* Returns its address. */
struct tube *relocate_tube(struct engine *engine, struct tube *old);
void relocate_remembered_key(struct engine *engine, struct key *old);
/* The job is in a tube. */
void relocate_job(struct engine *engine, struct job *old);
