/* Reads the log as a chain of segments, each of which starts with the length of the one before.
 *
 * The chain ends at its first break: a frame that is not intact, or a next segment that does not
 * match. A break before the synced position is damage. One at or after it is the end of the log. */
#pragma once

#include "replay.h"
#include "scan.h"

/* Whether the chain reaches as far as was synced. It logs no damage. */
bool chain_is_whole(const struct scan *scan, struct replay *replay);
/* Replays the chain and adds its segments to the list. False if it has logged why it cannot. */
bool chain_replay(const struct scan *scan, struct replay *replay, struct segments *segments);

/* Wipes what follows the break in the last segment, so that it can never join the chain again, and
 * allocates the rest, up to `size` in all. */
bool chain_trim(struct scan *scan, struct directory *directory, struct segment *last,
                uint64_t size);

/* Whether the file starts as a segment should. If not, the header is zeros. */
bool chain_read_header(struct disk *disk, struct file_name name, struct segment_header *header);
