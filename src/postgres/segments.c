/* Where each of the log's segments begins. The store counts in segments, and the table in bytes. */
#include "parts.h"

#include <stdlib.h>

void segments_begin(struct cluster *cluster, uint64_t segment, uint64_t position)
{
    struct segments *segments = &cluster->segments;
    cluster->log.end = (struct log_position){segment, position, position};

    if (segments->count == segments->capacity) {
        size_t capacity = 2 * segments->capacity + 16;
        struct log_position *starts = reallocarray(segments->starts, capacity, sizeof *starts);
        if (!starts) {
            cluster_fail(cluster, "out of memory");
            return;
        }
        segments->starts = starts;
        segments->capacity = capacity;
    }
    segments->starts[segments->count++] = cluster->log.end;
    cluster->log.oldest_segment = segments->starts[0].segment;
}

void segments_drop_before(struct cluster *cluster, uint64_t position)
{
    struct segments *segments = &cluster->segments;
    size_t dropped = 0;
    while (dropped + 1 < segments->count && segments->starts[dropped].bytes < position)
        dropped++;
    if (dropped == 0)
        return;
    segments->count -= dropped;
    memmove(segments->starts, segments->starts + dropped,
            segments->count * sizeof *segments->starts);
    cluster->log.oldest_segment = segments->starts[0].segment;
}

uint64_t segments_find(const struct segments *segments, uint64_t segment)
{
    size_t index = 0;
    while (index + 1 < segments->count && segments->starts[index].segment < segment)
        index++;
    return segments->starts[index].bytes;
}
