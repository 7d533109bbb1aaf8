#include "segments.h"

struct segment *segment_new(struct memory *memory, struct file_name name, uint64_t size)
{
    struct segment *segment = memory_alloc(memory, sizeof *segment);
    if (segment)
        *segment = (struct segment){.name = name, .size = size};
    return segment;
}

void segment_free_chain(struct memory *memory, struct segment *segment)
{
    for (struct segment *next; segment; segment = next) {
        next = segment->next;
        memory_free(memory, segment, sizeof *segment);
    }
}

void segments_add(struct segments *segments, struct segment *segment)
{
    struct segment *previous = segments->current;
    if (previous) {
        segment->start = previous->start + max(previous->size, previous->length);
        previous->next = segment;
    } else {
        segment->start = 0;
        segments->oldest = segments->first_needed = segments->first_unsynced = segment;
    }
    segments->current = segment;
}

struct segment *segments_take_oldest(struct segments *segments)
{
    struct segment *segment = segments->oldest;
    segments->oldest = segment->next;
    if (segments->first_unsynced == segment)
        segments->first_unsynced = segment->next;
    segment->next = NULL;
    return segment;
}

void segments_trim(struct segments *segments, uint64_t number)
{
    for (; segments->first_needed->name.number < number;
         segments->first_needed = segments->first_needed->next)
        segments->first_needed->dead_at = segments_end(segments);
}

void segments_mark_synced(struct segments *segments, struct position synced)
{
    while (segments->first_unsynced->name.number < synced.segment)
        segments->first_unsynced = segments->first_unsynced->next;
}
