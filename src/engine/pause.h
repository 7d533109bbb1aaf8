#pragma once

#include "engine/engine.h"

/* Pauses the tube until then, or with 0 and 0 ends its pause. The caller holds the tube, and owes a
 * call to offers_dispatch. */
void tube_set_pause(struct engine *engine, struct tube *tube, nanos duration, nanos until);
