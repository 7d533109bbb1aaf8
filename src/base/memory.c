#include "base/memory.h"

#include "base/pages.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Address space that is never touched, so it costs no real memory. */
    RESERVE_PIECE_SIZE = 512 * 1024,
    TRIMMED_AT_ONCE = 4 * 1024 * 1024,
    LEAST_MARGIN = 1024 * 1024,
    /* Even past the limit, so that a block which comes and goes needs no system call. */
    KEPT_SPARE = 256 * 1024,
    LEAST_MOVE_BUDGET = 256 * 1024,
};

/* Gives back spare pages: at least `size` bytes, if there are as many. Returns how many. */
static size_t release(struct memory *memory, size_t size)
{
    size_t total = 0;
    for (size_t piece = 1; piece > 0 && total < size; total += piece) {
        piece = extents_release(&memory->extents);
        if (piece == 0)
            piece = slabs_release(&memory->slabs);
    }
    return total;
}

static bool refill_reserve(struct memory *memory)
{
    while (memory->reserve_count < MEMORY_RESERVE_PIECES) {
        void *piece = pages_map(RESERVE_PIECE_SIZE);
        if (piece)
            memory->reserve[memory->reserve_count++] = piece;
        else if (release(memory, 1) == 0)
            return false;
    }
    return true;
}

static bool release_reserve_piece(struct memory *memory)
{
    if (memory->reserve_count == 0)
        return false;
    pages_unmap(memory->reserve[--memory->reserve_count], RESERVE_PIECE_SIZE);
    return true;
}

/* After the system refused `size` bytes: whether it is worth asking again. A big block may not
 * draw on the reserve, which it would use up alone. */
static bool make_room(struct memory *memory, size_t size)
{
    return release(memory, size) > 0 ||
           (size <= RESERVE_PIECE_SIZE && release_reserve_piece(memory));
}

void memory_init(struct memory *memory, size_t limit)
{
    *memory = (struct memory){.limit = limit};
    extents_init(&memory->extents);
    slabs_init(&memory->slabs);
    refill_reserve(memory);
}

void memory_destroy(struct memory *memory)
{
    assert(memory->used == 0);
    while (make_room(memory, 1))
        continue;
}

bool memory_has_room(struct memory *memory, size_t size)
{
    if (size <= memory->limit && memory_stored(memory) <= memory->limit - size &&
        (memory->reserve_count == MEMORY_RESERVE_PIECES || refill_reserve(memory)))
        return true;
    memory->last_refused = size;
    return false;
}

size_t memory_margin(const struct memory *memory)
{
    return memory->limit / 16 + LEAST_MARGIN;
}

bool memory_has_margin(const struct memory *memory, size_t size)
{
    size_t excess =
        saturating_sub(memory_stored(memory) + size, max(memory->limit, memory->loaded));
    return excess <= memory_margin(memory);
}

/* Past the limit, spare pages make way for the `size` bytes that have just been taken. */
static void shed_spares(struct memory *memory, size_t size)
{
    size_t spare = memory->slabs.spare + memory->extents.spare;
    if (spare > KEPT_SPARE && memory_resident(memory) > memory->limit)
        release(memory, max(size, SLAB_SIZE));
}

/* NULL if the system refuses. */
static void *take_from_system(struct memory *memory, size_t size)
{
    if (MEMORY_USES_MALLOC) {
        void *block = malloc(size);
        memory->foreign += block ? size : 0;
        return block;
    }
    if (size > SLAB_BLOCK_MAX)
        return extents_alloc(&memory->extents, size);
    bool is_frugal = !list_is_empty(&memory->slabs.evacuating) ||
                     memory_gaps(memory) + SLAB_SIZE > memory_gap_allowance(memory) / 2;
    return slabs_grow(&memory->slabs, size, is_frugal) ? slabs_alloc(&memory->slabs, size) : NULL;
}

/* Kept out of line, so that the usual case is quick. */
__attribute__((noinline)) static void *alloc_in_new_pages(struct memory *memory, size_t size)
{
    void *block;
    while (!(block = take_from_system(memory, size))) {
        if (!make_room(memory, size))
            return NULL;
    }
    memory->used += size;
    shed_spares(memory, size);
    return block;
}

void *memory_alloc(struct memory *memory, size_t size)
{
    void *block =
        !MEMORY_USES_MALLOC && size <= SLAB_BLOCK_MAX ? slabs_alloc(&memory->slabs, size) : NULL;
    if (!block)
        return alloc_in_new_pages(memory, size);
    memory->used += size;
    return block;
}

void *memory_resize(struct memory *memory, void *block, size_t size, size_t new_size)
{
    void *resized;

    if (!MEMORY_USES_MALLOC && min(size, new_size) > SLAB_BLOCK_MAX &&
        (resized = extents_resize(&memory->extents, block, size, new_size))) {
        memory->used += new_size - size;
        shed_spares(memory, saturating_sub(new_size, size));
    } else if ((resized = memory_alloc(memory, new_size)) && block) {
        memcpy(resized, block, min(size, new_size));
        memory_free(memory, block, size);
    }
    return resized;
}

void memory_free(struct memory *memory, void *block, size_t size)
{
    if (!block)
        return;
    memory->used -= size;
    if (MEMORY_USES_MALLOC) {
        memory->foreign -= size;
        free(block);
    } else if (size <= SLAB_BLOCK_MAX) {
        slabs_free(&memory->slabs, block);
    } else {
        extents_free(&memory->extents, block, size);
    }
}

void memory_count_foreign(struct memory *memory, ptrdiff_t change)
{
    memory->used += (size_t)change;
    memory->foreign += (size_t)change;
    if (change > 0)
        shed_spares(memory, (size_t)change);
}

/* A busy queue empties a few slabs in every turn, so only a whole portion suggests more. */
bool memory_trim(struct memory *memory)
{
    return release(memory, TRIMMED_AT_ONCE) >= TRIMMED_AT_ONCE;
}

bool memory_start_evacuation(struct memory *memory, size_t least)
{
    memory->moved = 0;
    memory->regained = 0;
    if (slabs_start_evacuation(&memory->slabs, memory->limit / 64 + LEAST_MOVE_BUDGET) >= least)
        return true;
    slabs_end_evacuation(&memory->slabs);
    return false;
}

void *memory_move(struct memory *memory, void *block, size_t size)
{
    /* With malloc every block moves, so that the sanitizer finds any stale pointer. */
    if (!block || size > SLAB_BLOCK_MAX || !(MEMORY_USES_MALLOC || slabs_is_evacuating(block)))
        return block;

    size_t occupied = memory_occupied(memory);
    void *moved = memory_resize(memory, block, size, size);
    if (!moved)
        return block;
    memory->moved += size;
    memory->regained += (ptrdiff_t)(occupied - memory_occupied(memory));
    return moved;
}

void memory_end_evacuation(struct memory *memory)
{
    slabs_end_evacuation(&memory->slabs);
}
