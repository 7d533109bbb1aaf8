/* Allocation that is counted, limited, and able to carry on when the system says no.
 *
 * Only new work (a put, a tube) asks memory_has_room first. Everything that workers need to drain
 * the queue just allocates: past the limit if need be, and from a reserve once the system refuses.
 * For one thread. */
#pragma once

#include "base/minmax.h"
#include "base/slab.h"

enum { MEMORY_RESERVE_PIECES = 16 };

struct memory {
    size_t limit;
    size_t used;
    size_t buffered;     /* the part of `used` that is in buffers, which the limit leaves out */
    size_t promised;     /* what may yet be allocated for work that has been accepted */
    size_t loaded;       /* what was stored when the server started, which may be past the limit */
    size_t last_refused; /* the size that memory_has_room last said no to */

    struct slabs slabs;
    size_t large, large_peak; /* bytes from malloc: now, and the most since the last trim */
    void *reserve[MEMORY_RESERVE_PIECES];
    int reserve_count;
};

/* `limit` is SIZE_MAX for none. */
void memory_init(struct memory *memory, size_t limit);
/* Every block must have been freed. */
void memory_destroy(struct memory *memory);

/* What the limit applies to. Promises are seldom all called in, so the first few are free. */
static inline size_t memory_stored(const struct memory *memory)
{
    return memory->used - memory->buffered + saturating_sub(memory->promised, memory->limit / 16);
}

bool memory_has_room(struct memory *memory, size_t size);
/* Whether it fits in a margin beyond the limit. That is for what workers and operators need on a
 * full server, but can be refused: a tube to watch, a dead letter's origin. */
bool memory_has_margin(const struct memory *memory, size_t size);
size_t memory_margin(const struct memory *memory);
/* A few old blocks can pin many slabs of a size that is no longer wanted. So that this cannot take
 * the process far past its limit, a new job's own block must pass this test too. */
bool memory_can_place(const struct memory *memory, size_t size);

/* A block is aligned to 8 and not cleared; its owner remembers its size. NULL on failure. */
void *memory_alloc(struct memory *memory, size_t size);
/* `block` may be NULL, with size 0. On failure it stays valid. */
void *memory_resize(struct memory *memory, void *block, size_t size, size_t new_size);
/* `block` may be NULL. */
void memory_free(struct memory *memory, void *block, size_t size);

/* Gives a little freed memory back to the kernel. True if there is much more. */
bool memory_trim(struct memory *memory);
