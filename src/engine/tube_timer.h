/* A tube's pause, and the turns that its rate has used. Either holds a reference to the tube until
 * it has run out. Otherwise an empty tube would be freed, and come back without it. */
#pragma once

#include "engine/engine.h"

/* In both, 0 is for none. The caller holds the tube. */
void tube_set_pause(struct engine *engine, struct tube *tube, nanos duration, nanos until,
                    enum journal_need need);
void tube_set_rate_used(struct engine *engine, struct tube *tube, nanos until);
