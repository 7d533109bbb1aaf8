#include "base/extent.h"

#include "base/minmax.h"
#include "base/pages.h"
#include "system/memory.h"

enum { RELEASED_AT_ONCE = 512 * 1024, SPARES_TRIED = 16 };

/* Sits at the start of the pages that it describes. */
struct spare {
    struct list link;
    size_t size;
};

void extents_init(struct extents *extents)
{
    *extents = (struct extents){0};
    list_init(&extents->spares);
}

static void add_spare(struct extents *extents, void *start, size_t size)
{
    struct spare *spare = start;
    spare->size = size;
    list_insert_after(&extents->spares, &spare->link);
    extents->spare += size;
}

static void *cut_from_end(struct extents *extents, struct spare *spare, size_t size)
{
    extents->spare -= size;
    spare->size -= size;
    if (spare->size == 0)
        list_remove(&spare->link);
    return (char *)spare + spare->size;
}

/* The smallest of the latest spares that is big enough, or NULL. */
static struct spare *find_spare(const struct extents *extents, size_t size)
{
    struct spare *best = NULL;
    int tried = 0;

    list_for_each (link, &extents->spares) {
        struct spare *spare = container_of(link, struct spare, link);
        if (spare->size >= size && (!best || spare->size < best->size))
            best = spare;
        if (spare->size == size || ++tried == SPARES_TRIED)
            break;
    }
    return best;
}

void *extents_alloc(struct extents *extents, size_t size)
{
    size = pages_round_up(size);
    struct spare *spare = find_spare(extents, size);
    void *block = spare ? cut_from_end(extents, spare, size) : pages_map(size);
    if (block)
        extents->occupied += size;
    return block;
}

void *extents_resize(struct extents *extents, void *block, size_t size, size_t new_size)
{
    size = pages_round_up(size);
    new_size = pages_round_up(new_size);
    if (new_size < size)
        add_spare(extents, (char *)block + new_size, size - new_size);
    else if (new_size > size)
        block = system_grow_mapping(block, size, new_size);
    if (block)
        extents->occupied += new_size - size;
    return block;
}

void extents_free(struct extents *extents, void *block, size_t size)
{
    extents_resize(extents, block, size, 0);
}

size_t extents_release(struct extents *extents)
{
    if (list_is_empty(&extents->spares))
        return 0;

    struct spare *oldest = container_of(extents->spares.previous, struct spare, link);
    size_t size = min(oldest->size, RELEASED_AT_ONCE);
    void *piece = cut_from_end(extents, oldest, size);
    if (pages_unmap(piece, size))
        return size;
    add_spare(extents, piece, size);
    return 0;
}
