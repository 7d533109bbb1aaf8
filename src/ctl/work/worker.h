/* One of `work`'s threads: it has a connection of its own, and runs one job at a time. */
#pragma once

#include "pool.h"

/* Works until the pool stops or, if that is asked for, no job is ready. `index` is its place in the
 * pool. */
void worker_run(struct pool *pool, size_t index);
