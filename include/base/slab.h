/* Blocks of up to 32 KiB, carved from slabs that each serve one size.
 *
 * malloc adds 8 to 23 bytes to a block, and can only give freed memory back by walking its whole
 * heap in one call. A slab adds no header, and goes back to the kernel by itself. */
#pragma once

#include "base/list.h"

/* Sizes go up in steps of 8 to 1 KiB, and from there in 16 steps to each doubling. */
enum { SLAB_BLOCK_MAX = 32 * 1024, SLAB_CLASSES = 1024 / 8 + 5 * 16 };

struct slabs {
    struct list with_room[SLAB_CLASSES];
    struct list empty;
    size_t occupied; /* bytes ever handed out of the slabs that are not empty */
};

void slabs_init(struct slabs *slabs);

/* `size` is 1 to SLAB_BLOCK_MAX. Returns a block aligned to 8, or NULL. */
void *slabs_alloc(struct slabs *slabs, size_t size);
void slabs_free(struct slabs *slabs, void *block);

/* Whether a block of this size would fit in a slab that is already occupied. */
bool slabs_have_gap(const struct slabs *slabs, size_t size);

/* Gives one empty slab back to the kernel. False if there was none. */
bool slabs_release_one(struct slabs *slabs);
