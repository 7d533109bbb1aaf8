#include "usage.h"

#include "record/record.h"

#include <assert.h>

enum {
    SEGMENT_MASK = (1 << USAGE_SEGMENT_BITS) - 1,
    /* The rest of a job's `store_tag` counts in these. */
    WEIGHT_UNIT = 4,
    MOST_UNITS = (1 << (JOB_STORE_TAG_BITS - USAGE_SEGMENT_BITS)) - 1,
    /* Ids this close share a range: a few more jobs to look at, for much less memory. */
    RANGE_GAP = 16,
};

_Static_assert(sizeof(struct item_usage) <= sizeof((struct journal_item){0}.store_data),
               "it must fit in an item");

static void drop_oldest(struct usage *usage)
{
    struct segment_usage *segment = usage->oldest;
    usage->oldest = segment->next;
    usage->growth -= segment->growth;
    radix_remove(&usage->by_number, usage->memory, segment->start.segment);
    buffer_free(&segment->ranges);
    memory_free(usage->memory, segment, sizeof *segment);
}

void usage_free(struct usage *usage)
{
    while (usage->oldest)
        drop_oldest(usage);
}

bool usage_enter(struct usage *usage, struct log_position position)
{
    if (usage->current && usage->current->start.segment == position.segment)
        return true;

    struct segment_usage *segment = memory_alloc(usage->memory, sizeof *segment);
    if (!segment || !radix_insert(&usage->by_number, usage->memory, position.segment, segment)) {
        memory_free(usage->memory, segment, sizeof *segment);
        return usage->current;
    }
    *segment = (struct segment_usage){.start = position, .ranges = buffer_new(usage->memory)};
    list_init(&segment->items);
    *(usage->current ? &usage->current->next : &usage->oldest) = segment;
    usage->current = segment;
    return true;
}

void usage_add_batch(struct usage *usage, uint64_t start, uint64_t end, uint64_t segment_size)
{
    struct segment_usage *segment = usage->current;
    uint64_t room = max(end - segment->start.segment_start, segment_size + end - start);
    segment->copy_room = max(segment->copy_room, room);
    usage->copy_room = max(usage->copy_room, room);
}

static void grow(struct usage *usage, struct segment_usage *segment, uint64_t bytes)
{
    segment->growth += bytes;
    usage->growth += bytes;
}

void usage_add_growth(struct usage *usage, uint64_t bytes)
{
    grow(usage, usage->current, bytes);
}

static void find_copy_room(struct usage *usage)
{
    uint64_t before = usage->copy_room;
    usage->copy_room = 0;
    for (const struct segment_usage *segment = usage->oldest; segment && usage->copy_room < before;
         segment = segment->next)
        usage->copy_room = max(usage->copy_room, segment->copy_room);
}

void usage_drop_empty(struct usage *usage)
{
    bool drops_largest = false;
    while (usage->oldest != usage->current && usage->oldest->job_count == 0 &&
           list_is_empty(&usage->oldest->items)) {
        drops_largest |= usage->oldest->copy_room == usage->copy_room;
        drop_oldest(usage);
    }
    if (drops_largest)
        find_copy_room(usage);
}

static void cover_id(struct segment_usage *segment, uint64_t id)
{
    struct id_range *range = &segment->range;
    if (range->first == 0) {
        *range = (struct id_range){id, id};
    } else if ((id < range->first || id > range->last + RANGE_GAP) &&
               buffer_reserve(&segment->ranges, sizeof *range)) {
        buffer_add(&segment->ranges, range, sizeof *range);
        *range = (struct id_range){id, id};
    } else {
        *range = (struct id_range){min(range->first, id), max(range->last, id)};
    }
}

static uint64_t weight_beyond_text(const struct job *job)
{
    return (uint64_t)(job->store_tag >> USAGE_SEGMENT_BITS) * WEIGHT_UNIT;
}

/* Returns the job's new weight. */
static uint64_t set_store_tag(struct job *job, const struct segment_usage *segment, uint64_t size)
{
    uint64_t text_size = job_text_size(job);
    uint64_t rest = saturating_sub(size + LOG_APPEND_OVERHEAD, text_size);
    uint64_t units = min((rest + WEIGHT_UNIT - 1) / WEIGHT_UNIT, MOST_UNITS);
    job->store_tag = units << USAGE_SEGMENT_BITS | (segment->start.segment & SEGMENT_MASK);
    return text_size + weight_beyond_text(job);
}

uint64_t usage_job_weight(const struct job *job)
{
    return job_text_size(job) + weight_beyond_text(job);
}

uint64_t usage_deletion_room(const struct job *job)
{
    return record_deletion_bound(job) + LOG_APPEND_OVERHEAD;
}

struct segment_usage *usage_segment_of(const struct usage *usage, const struct job *job)
{
    uint64_t first = usage->oldest->start.segment;
    return radix_find(&usage->by_number, first + ((job->store_tag - first) & SEGMENT_MASK));
}

void usage_add_job(struct usage *usage, struct job *job, uint64_t size)
{
    usage->current->job_count++;
    cover_id(usage->current, job->id);
    usage->live += set_store_tag(job, usage->current, size);
    usage->deletion_room += usage_deletion_room(job);
}

void usage_change_job(struct usage *usage, struct job *job, uint64_t old_text_size, uint64_t size)
{
    struct segment_usage *segment = usage_segment_of(usage, job);
    uint64_t before = old_text_size + weight_beyond_text(job),
             after = set_store_tag(job, segment, size);
    usage->live += after - before;
    grow(usage, segment, saturating_sub(after, before));
}

void usage_remove_job(struct usage *usage, const struct job *job)
{
    usage_segment_of(usage, job)->job_count--;
    usage->live -= usage_job_weight(job);
    usage->deletion_room -= usage_deletion_room(job);
}

void usage_remove_item(struct usage *usage, struct journal_item *item)
{
    struct item_usage *own = (struct item_usage *)item->store_data;
    if (own->weight > 0)
        list_remove(&own->link);
    usage->live -= own->weight;
    own->weight = 0;
}

void usage_relink_item(const struct journal_item *old, struct journal_item *item)
{
    struct item_usage *own = (struct item_usage *)item->store_data;
    if (own->weight > 0)
        list_relink(&((const struct item_usage *)old->store_data)->link, &own->link);
}

void usage_add_item(struct usage *usage, struct journal_item *item, uint64_t size)
{
    struct item_usage *own = (struct item_usage *)item->store_data;
    usage_remove_item(usage, item);
    usage->live += own->weight = size + LOG_APPEND_OVERHEAD;
    list_append(&usage->current->items, &own->link);
}

struct journal_item *usage_find_item(const struct segment_usage *segment)
{
    if (list_is_empty(&segment->items))
        return NULL;
    return container_of(container_of(segment->items.next, struct item_usage, link),
                        struct journal_item, store_data);
}

struct job *usage_find_job(struct segment_usage *segment, const struct engine *engine, int *budget)
{
    /* Ranges are taken from the front, so that jobs keep their order. */
    while ((*budget)-- > 0) {
        bool is_last = buffer_length(&segment->ranges) == 0;
        struct id_range *range =
            is_last ? &segment->range : (struct id_range *)buffer_text(&segment->ranges).data;

        struct job *job = engine_find_job_from(engine, range->first);
        if (!job || job->id > range->last) {
            assert(!is_last);
            buffer_consume(&segment->ranges, sizeof *range);
        } else if (((job->store_tag ^ segment->start.segment) & SEGMENT_MASK) == 0) {
            range->first = job->id;
            return job;
        } else {
            range->first = job->id + 1;
        }
    }
    return NULL;
}
