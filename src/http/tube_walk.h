/* A walk through the tubes that can be left between turns of the loop, while tubes come and go.
 * It meets every tube that exists throughout, and no name twice. */
#pragma once

#include "engine/engine.h"

/* All zero is a walk that has ended. */
struct tube_walk {
    struct tube *current; /* NULL at the end */
    struct tube *last;    /* what is made later comes after it, and is left out */
};

void tube_walk_begin(struct tube_walk *walk, struct engine *engine);
void tube_walk_advance(struct tube_walk *walk, struct engine *engine);
void tube_walk_end(struct tube_walk *walk, struct engine *engine);

/* The workers that watch it or, for a lane, its parent. */
uint32_t tube_worker_count(const struct tube *tube);

/* How long the job that is next, in it or its lanes, has been ready; 0 if there is none. */
nanos tube_next_ready_age(const struct engine *engine, const struct tube *tube);
