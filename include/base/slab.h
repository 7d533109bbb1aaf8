/* Blocks of up to 248 KiB, carved from slabs that each serve one size.
 *
 * malloc adds 8 to 23 bytes to a block, and can only give freed memory back by walking its whole
 * heap in one call. A slab adds no header, and goes back to the kernel by itself.
 *
 * That takes an empty slab, so a few old blocks can keep many. The remedy is an evacuation: some
 * slabs are closed to new blocks, and the owners of their blocks move those to the others. */
#pragma once

#include "base/list.h"

#include <stdint.h>

/* Sizes go up in steps of 8 to 1 KiB, and from there in 16 steps to each doubling. */
enum { SLAB_SIZE = 256 * 1024, SLAB_BLOCK_MAX = 248 * 1024, SLAB_CLASSES = 1024 / 8 + 8 * 16 };

struct slabs {
    struct list with_room[SLAB_CLASSES];
    struct list evacuating;
    struct list empty;      /* the latest first */
    size_t occupied, spare; /* bytes of touched pages: in slabs with blocks, and in empty ones */
    size_t next_to_renew;   /* a class; they take turns */
};

void slabs_init(struct slabs *slabs);

/* `size` is 1 to SLAB_BLOCK_MAX. Returns a block aligned to 8, or NULL if slabs_grow is needed. */
void *slabs_alloc(struct slabs *slabs, size_t size);
/* Occupies pages for a block that slabs_alloc has just refused. Unless it is to be frugal, it may
 * take a whole slab's at once, which is quicker. False if the system refuses. */
bool slabs_grow(struct slabs *slabs, size_t size, bool is_frugal);
void slabs_free(struct slabs *slabs, void *block);

/* Gives an empty slab back to the kernel, and returns what it had touched. 0 if there was none. */
size_t slabs_release(struct slabs *slabs);

/* Closes the slabs whose blocks fit in the others, or in `budget` bytes of new ones. Returns by how
 * much moving those blocks would lower `occupied`. */
size_t slabs_start_evacuation(struct slabs *slabs, size_t budget);
bool slabs_is_evacuating(const void *block);
/* Opens again those that still have blocks. */
void slabs_end_evacuation(struct slabs *slabs);
