/* Blocks that are too big for a slab. Each is a run of whole pages.
 *
 * A freed one becomes a spare. The next block is cut from a spare if one is big enough, which saves
 * faulting its pages in. Spares go back to the kernel in pieces, so freeing takes no time. */
#pragma once

#include "base/list.h"

struct extents {
    struct list spares;     /* the latest first */
    size_t occupied, spare; /* bytes */
};

void extents_init(struct extents *extents);

/* NULL on failure. */
void *extents_alloc(struct extents *extents, size_t size);
/* NULL, with the block still valid, if that would take a copy. */
void *extents_resize(struct extents *extents, void *block, size_t size, size_t new_size);
void extents_free(struct extents *extents, void *block, size_t size);

/* Gives a piece of a spare back to the kernel, and returns its size. 0 if there was none. */
size_t extents_release(struct extents *extents);
