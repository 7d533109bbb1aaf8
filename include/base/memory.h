/* Allocation that is counted, limited, and able to carry on when the system says no.
 *
 * Only new work (a put, a tube) asks memory_has_room first. Everything that workers need to drain
 * the queue just allocates: past the limit if need be, and from a reserve once the system refuses.
 *
 * The process is to stay within 1.25 times the limit and 16 MiB. That is shared out as follows:
 *
 *     the program and its libraries                  9 MiB
 *     buffers (memory_buffer_budget)      limit/16 + 4 MiB
 *     the margin (memory_margin)          limit/16 + 1 MiB, or limit/32 + 2 MiB for connections
 *     gaps (memory_gap_allowance)         limit/16, and at least 2 MiB
 *     promises (memory_stored)            limit/32
 *     blocks on the move                  limit/64 + 256 KiB
 *     spare pages                                    256 KiB
 *
 * Below a limit of 16 MiB, the shares add up to as much as 1.5 MiB more than that.
 * For one thread. */
#pragma once

#include "base/extent.h"
#include "base/minmax.h"
#include "base/slab.h"

/* AddressSanitizer can only watch what comes from malloc. */
#ifdef __SANITIZE_ADDRESS__
#define MEMORY_USES_MALLOC true
#else
#define MEMORY_USES_MALLOC false
#endif

enum { MEMORY_RESERVE_PIECES = 16 };

struct memory {
    size_t limit;
    size_t used;
    size_t buffered;     /* the part of `used` that is in buffers, which have their own budget */
    size_t foreign;      /* the part that is in neither slabs nor extents */
    size_t promised;     /* what may yet be allocated for work that has been accepted */
    size_t loaded;       /* what was stored when the server started, which may be past the limit */
    size_t last_refused; /* the size that memory_has_room last said no to */
    size_t moved;        /* in the latest evacuation */
    ptrdiff_t regained;  /* by how much those moves have lowered memory_occupied */

    struct extents extents;
    struct slabs slabs;
    void *reserve[MEMORY_RESERVE_PIECES];
    int reserve_count;
};

/* `limit` is SIZE_MAX for none. */
void memory_init(struct memory *memory, size_t limit);
/* Every block must have been freed. */
void memory_destroy(struct memory *memory);

/* The real memory that the blocks in use keep from the system. */
static inline size_t memory_occupied(const struct memory *memory)
{
    return memory->slabs.occupied + memory->extents.occupied + memory->foreign;
}

/* That, and the spare pages that have yet to be given back. */
static inline size_t memory_resident(const struct memory *memory)
{
    return memory_occupied(memory) + memory->slabs.spare + memory->extents.spare;
}

/* What lies unused between the blocks. */
static inline size_t memory_gaps(const struct memory *memory)
{
    return memory_occupied(memory) - memory->used;
}

static inline size_t memory_gap_allowance(const struct memory *memory)
{
    return max(memory->limit / 16, 2 * 1024 * 1024);
}

static inline size_t memory_buffer_budget(const struct memory *memory)
{
    return memory->limit / 16 + 4 * 1024 * 1024;
}

/* What the limit applies to: the blocks in use, plus the part of buffers, promises and gaps that
 * exceeds its allowance. An allowance is enough because few jobs use all that was promised for
 * them, and defragmentation soon closes gaps. Buffers count for a quarter of the limit at most, so
 * that long replies cannot keep puts out of a server that is half empty. */
static inline size_t memory_stored(const struct memory *memory)
{
    size_t borrowed = saturating_sub(memory->buffered, memory_buffer_budget(memory));

    return memory->used - memory->buffered + min(borrowed, memory->limit / 4) +
           saturating_sub(memory->promised, memory->limit / 32) +
           saturating_sub(memory_gaps(memory), memory_gap_allowance(memory));
}

bool memory_has_room(struct memory *memory, size_t size);
/* Whether it fits in a margin beyond the limit. That is for what workers and operators need on a
 * full server, but can be refused: a tube to watch, a dead letter's origin. */
bool memory_has_margin(const struct memory *memory, size_t size);
size_t memory_margin(const struct memory *memory);

/* A block is aligned to 8 and not cleared; its owner remembers its size. NULL on failure. */
void *memory_alloc(struct memory *memory, size_t size);
/* `block` may be NULL, with size 0. On failure it stays valid. */
void *memory_resize(struct memory *memory, void *block, size_t size, size_t new_size);
/* `block` may be NULL. */
void memory_free(struct memory *memory, void *block, size_t size);

/* Counts what a library has allocated, or with a negative `change` freed. */
void memory_count_foreign(struct memory *memory, ptrdiff_t change);

/* Gives a little freed memory back to the kernel. True if there is much more. */
bool memory_trim(struct memory *memory);

/* Closing gaps: start an evacuation, offer every block that can move to memory_move, and end it. */

/* False, starting none, if it could not close `least` bytes of gaps. */
bool memory_start_evacuation(struct memory *memory, size_t least);
/* Returns the block's address, which is a new one if its slab is being evacuated. The caller then
 * updates every pointer to it. `block` may be NULL. */
void *memory_move(struct memory *memory, void *block, size_t size);
void memory_end_evacuation(struct memory *memory);
