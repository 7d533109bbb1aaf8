#include "base/slab.h"

#include <assert.h>
#include <stdint.h>
#include <sys/mman.h>

enum {
    SLAB_SIZE = 256 * 1024,
    /* With this much in slabs, a new one is likely to fill, and is worth faulting in at one go. */
    POPULATE_FROM = 16 * 1024 * 1024,
};

/* Sits at the start of its slab, which is aligned to its size so that a block leads back here. */
struct slab {
    struct list link; /* in no list while full */
    void *freed;      /* each freed block points to the next */
    uint32_t block_size;
    uint32_t carved; /* offset of the first byte never handed out */
    uint32_t blocks_in_use;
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

static struct slab *map_slab(void)
{
    size_t span = 2 * SLAB_SIZE;
    char *start = mmap(NULL, span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;

    /* The highest aligned place adjoins the previous slab, so the kernel merges the two. */
    size_t excess = (uintptr_t)start % SLAB_SIZE;
    char *slab = start + SLAB_SIZE - excess;
    munmap(start, SLAB_SIZE - excess);
    if (excess > 0)
        munmap(slab + SLAB_SIZE, excess);
    return (struct slab *)slab;
}

static bool add_slab(struct slabs *slabs, size_t size)
{
    struct list *spare = list_pop(&slabs->empty);
    struct slab *slab = spare ? container_of(spare, struct slab, link) : map_slab();
    if (!slab)
        return false;

    uint32_t block_size = (((size - 1) >> step_bits(size)) + 1) << step_bits(size);
    /* Only a hint, which old kernels refuse. */
    if (!spare && slabs->occupied >= POPULATE_FROM)
        madvise(slab, SLAB_SIZE - (SLAB_SIZE - sizeof *slab) % block_size, MADV_POPULATE_WRITE);
    *slab = (struct slab){.block_size = block_size, .carved = sizeof *slab};
    list_append(&slabs->with_room[class_of(size)], &slab->link);
    return true;
}

void slabs_init(struct slabs *slabs)
{
    for (int i = 0; i < SLAB_CLASSES; i++)
        list_init(&slabs->with_room[i]);
    list_init(&slabs->empty);
    slabs->occupied = 0;
}

void *slabs_alloc(struct slabs *slabs, size_t size)
{
    assert(size > 0 && size <= SLAB_BLOCK_MAX);
    struct list *with_room = &slabs->with_room[class_of(size)];
    if (list_is_empty(with_room) && !add_slab(slabs, size))
        return NULL;

    struct slab *slab = container_of(with_room->next, struct slab, link);
    void *block = slab->freed;
    if (block) {
        slab->freed = *(void **)block;
    } else {
        block = (char *)slab + slab->carved;
        slab->carved += slab->block_size;
        slabs->occupied += slab->block_size;
    }
    slab->blocks_in_use++;
    if (!slab->freed && slab->carved + slab->block_size > SLAB_SIZE)
        list_remove(&slab->link);
    return block;
}

void slabs_free(struct slabs *slabs, void *block)
{
    struct slab *slab = (struct slab *)((char *)block - (uintptr_t)block % SLAB_SIZE);

    *(void **)block = slab->freed;
    slab->freed = block;
    if (--slab->blocks_in_use == 0) {
        list_remove(&slab->link);
        list_insert_after(&slabs->empty, &slab->link);
        slabs->occupied -= slab->carved - sizeof *slab;
    } else if (list_is_empty(&slab->link)) {
        list_append(&slabs->with_room[class_of(slab->block_size)], &slab->link);
    }
}

bool slabs_have_gap(const struct slabs *slabs, size_t size)
{
    return !list_is_empty(&slabs->with_room[class_of(size)]);
}

bool slabs_release_one(struct slabs *slabs)
{
    if (list_is_empty(&slabs->empty))
        return false;

    /* The one that has been empty longest. */
    struct slab *slab = container_of(slabs->empty.previous, struct slab, link);
    list_remove(&slab->link);
    if (munmap(slab, SLAB_SIZE) == 0)
        return true;
    list_append(&slabs->empty, &slab->link); /* the hole would be one mapping too many */
    return false;
}
