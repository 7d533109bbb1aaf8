/* Reads a damaged log: every intact batch, wherever it is. */
#pragma once

#include "replay.h"
#include "scan.h"

/* Replays them as if all were in the segment `number`, says what it drops, and marks the files that
 * held that. False if the log has failed. */
bool salvage_replay(struct scan *scan, struct replay *replay, uint64_t number);
/* Renames the marked files. */
bool salvage_set_aside(struct scan *scan, struct directory *directory);
