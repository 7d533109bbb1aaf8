#include "base/slab.h"

#include "base/minmax.h"
#include "base/pages.h"
#include "system/memory.h"

#include <assert.h>

enum {
    /* With this much in slabs, a new one is likely to fill, and is worth faulting in at one go. */
    POPULATE_FROM = 16 * 1024 * 1024,
    /* Fewer unused bytes than this in a slab are not worth a system call. */
    LEAST_WASTE = 8 * 1024,
};

/* Sits at the start of its slab, which is aligned to its size so that a block leads back here. */
struct slab {
    struct list link; /* in no list while full, unless it is being evacuated */
    void *freed;      /* each freed block points to the next */
    uint32_t block_size;
    uint32_t carved;  /* offset of the first byte never handed out */
    uint32_t touched; /* offset of the first page that takes no real memory */
    uint32_t blocks_in_use;
    bool is_evacuating;
};

/* The step between sizes around this one is 2 to this power. */
static int step_bits(size_t size)
{
    return size <= 1024 ? 3 : 63 - __builtin_clzll(size - 1) - 4;
}

static size_t class_of(size_t size)
{
    int bits = step_bits(size);
    return ((size - 1) >> bits) + (size <= 1024 ? 0 : 16 * ((size_t)bits + 1));
}

static struct slab *slab_of(const void *block)
{
    return (struct slab *)((char *)block - (uintptr_t)block % SLAB_SIZE);
}

static bool is_full(const struct slab *slab)
{
    return !slab->freed && slab->carved + slab->block_size > SLAB_SIZE;
}

void slabs_init(struct slabs *slabs)
{
    *slabs = (struct slabs){0};
    for (int i = 0; i < SLAB_CLASSES; i++)
        list_init(&slabs->with_room[i]);
    list_init(&slabs->evacuating);
    list_init(&slabs->empty);
}

static bool add_slab(struct slabs *slabs, size_t size, bool is_frugal)
{
    uint32_t block_size = (((size - 1) >> step_bits(size)) + 1) << step_bits(size);
    size_t usable = pages_round_up(SLAB_SIZE - (SLAB_SIZE - sizeof(struct slab)) % block_size);
    size_t touched = 0;
    struct slab *slab = (struct slab *)list_pop(&slabs->empty);

    if (slab) {
        size_t kept = is_frugal ? pages_round_up(sizeof *slab + block_size) : usable;
        touched = slab->touched;
        slabs->spare -= touched;
        if (touched > kept + LEAST_WASTE) {
            system_discard_pages((char *)slab + kept, touched - kept);
            touched = kept;
        }
    } else if (!(slab = pages_map_aligned(SLAB_SIZE))) {
        return false;
    } else if (!is_frugal && slabs->occupied >= POPULATE_FROM) {
        system_populate_pages(slab, touched = usable);
    }
    *slab = (struct slab){.block_size = block_size, .carved = sizeof *slab, .touched = touched};
    slabs->occupied += touched;
    list_append(&slabs->with_room[class_of(size)], &slab->link);
    return true;
}

bool slabs_grow(struct slabs *slabs, size_t size, bool is_frugal)
{
    struct list *with_room = &slabs->with_room[class_of(size)];
    if (list_is_empty(with_room) && !add_slab(slabs, size, is_frugal))
        return false;

    struct slab *slab = container_of(with_room->next, struct slab, link);
    size_t growth = saturating_sub(pages_round_up(slab->carved + slab->block_size), slab->touched);
    slab->touched += growth;
    slabs->occupied += growth;
    return true;
}

void *slabs_alloc(struct slabs *slabs, size_t size)
{
    assert(size > 0 && size <= SLAB_BLOCK_MAX);
    struct list *with_room = &slabs->with_room[class_of(size)];
    if (list_is_empty(with_room))
        return NULL;

    struct slab *slab = container_of(with_room->next, struct slab, link);
    void *block = slab->freed;
    if (block) {
        slab->freed = *(void **)block;
    } else if (slab->carved + slab->block_size <= slab->touched) {
        block = (char *)slab + slab->carved;
        slab->carved += slab->block_size;
    } else {
        return NULL;
    }
    slab->blocks_in_use++;
    if (is_full(slab))
        list_remove(&slab->link);
    return block;
}

void slabs_free(struct slabs *slabs, void *block)
{
    struct slab *slab = slab_of(block);

    *(void **)block = slab->freed;
    slab->freed = block;
    if (--slab->blocks_in_use == 0) {
        list_remove(&slab->link);
        list_insert_after(&slabs->empty, &slab->link);
        slabs->occupied -= slab->touched;
        slabs->spare += slab->touched;
    } else if (list_is_empty(&slab->link)) {
        list_append(&slabs->with_room[class_of(slab->block_size)], &slab->link);
    }
}

size_t slabs_release(struct slabs *slabs)
{
    if (list_is_empty(&slabs->empty))
        return 0;

    struct slab *oldest = container_of(slabs->empty.previous, struct slab, link);
    size_t touched = oldest->touched;
    list_remove(&oldest->link);
    if (!pages_unmap(oldest, SLAB_SIZE)) {
        list_insert_after(&slabs->empty, &oldest->link);
        return 0;
    }
    slabs->spare -= touched;
    return touched;
}

static size_t bytes_in_use(const struct slab *slab)
{
    return (size_t)slab->blocks_in_use * slab->block_size;
}

/* For more blocks, without touching another page. */
static size_t room_in(const struct slab *slab)
{
    size_t room = slab->touched - sizeof *slab - bytes_in_use(slab);
    return room - room % slab->block_size;
}

static void evacuate(struct slabs *slabs, struct slab *slab)
{
    slab->is_evacuating = true;
    list_remove(&slab->link);
    list_append(&slabs->evacuating, &slab->link);
}

/* Goes through one class in the order in which its slabs are filled, and closes each whose blocks
 * fit in those before it. The last to stay open may still be mostly unused, and there are enough
 * classes for that to matter. It is renewed: closed as well, for a new slab to take its place. */
static size_t evacuate_class(struct slabs *slabs, struct list *with_room, size_t *budget)
{
    struct slab *last_open = NULL;
    size_t room = 0, gain = 0;

    for (struct list *link = with_room->next; link != with_room;) {
        struct slab *slab = container_of(link, struct slab, link);
        link = link->next;
        if (bytes_in_use(slab) <= room) {
            room -= bytes_in_use(slab);
            gain += slab->touched;
            evacuate(slabs, slab);
        } else {
            room += room_in(slab);
            last_open = slab;
        }
    }
    if (last_open && room > max(LEAST_WASTE, last_open->touched / 8) &&
        saturating_sub(last_open->touched, room) <= *budget) {
        *budget -= saturating_sub(last_open->touched, room);
        gain += room;
        evacuate(slabs, last_open);
        slabs->next_to_renew = class_of(last_open->block_size) + 1;
    }
    return gain;
}

size_t slabs_start_evacuation(struct slabs *slabs, size_t budget)
{
    size_t first = slabs->next_to_renew, gain = 0;

    for (size_t i = 0; i < SLAB_CLASSES; i++)
        gain += evacuate_class(slabs, &slabs->with_room[(first + i) % SLAB_CLASSES], &budget);
    return gain;
}

bool slabs_is_evacuating(const void *block)
{
    return slab_of(block)->is_evacuating;
}

/* What is left in them cannot move, so they go first in line to be filled. */
void slabs_end_evacuation(struct slabs *slabs)
{
    for (struct list *link; (link = list_pop(&slabs->evacuating));) {
        struct slab *slab = container_of(link, struct slab, link);
        slab->is_evacuating = false;
        list_insert_after(&slabs->with_room[class_of(slab->block_size)], link);
    }
}
