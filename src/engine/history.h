#pragma once

#include "engine/engine.h"

bool history_create(struct engine *engine, struct job *job);

/* False if memory ran out. Having a history changes nothing that can be seen. */
static inline bool history_ensure(struct engine *engine, struct job *job)
{
    return job->has_history || history_create(engine, job);
}
