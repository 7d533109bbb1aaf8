#include "base/memory.h"

#include "base/minmax.h"

#include <assert.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Address space that is never touched, so it costs no real memory. */
    RESERVE_PIECE_SIZE = 512 * 1024,
    SLABS_PER_TRIM = 16,
    LEAST_MARGIN = 1024 * 1024,
    HUGE_PAGES_FROM = 8 * 1024 * 1024,
    LARGE_WORTH_TRIMMING = 1024 * 1024,
    /* malloc_trim takes about a millisecond for each 10 MB, so little is left to pile up. */
    LARGE_TRIMMED_AT_ONCE = 24 * 1024 * 1024,
    /* Gaps that slabs may have, besides an eighth of the limit. */
    SLAB_ALLOWANCE = 4 * 1024 * 1024,
};

static bool is_small(size_t size)
{
#ifdef __SANITIZE_ADDRESS__
    return size == 0; /* AddressSanitizer can only watch what comes from malloc */
#else
    return size <= SLAB_BLOCK_MAX;
#endif
}

static void trim_large(struct memory *memory)
{
    malloc_trim(0);
    memory->large_peak = memory->large;
}

static bool refill_reserve(struct memory *memory)
{
    while (memory->reserve_count < MEMORY_RESERVE_PIECES) {
        void *piece = mmap(NULL, RESERVE_PIECE_SIZE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (piece != MAP_FAILED)
            memory->reserve[memory->reserve_count++] = piece;
        else if (memory->large_peak > memory->large + LARGE_WORTH_TRIMMING)
            trim_large(memory);
        else if (!slabs_release_one(&memory->slabs))
            return false;
    }
    return true;
}

static bool release_reserve_piece(struct memory *memory)
{
    if (memory->reserve_count == 0)
        return false;
    munmap(memory->reserve[--memory->reserve_count], RESERVE_PIECE_SIZE);
    return true;
}

/* After the system refused `size` bytes: whether it is worth asking again. A big block may not
 * draw on the reserve, which it would use up alone. */
static bool make_room(struct memory *memory, size_t size)
{
    return slabs_release_one(&memory->slabs) ||
           (size <= RESERVE_PIECE_SIZE && release_reserve_piece(memory));
}

static void count_large(struct memory *memory, size_t size, size_t new_size)
{
    memory->large += new_size - size;
    memory->large_peak = max(memory->large_peak, memory->large);
}

void memory_init(struct memory *memory, size_t limit)
{
    *memory = (struct memory){.limit = limit};
    slabs_init(&memory->slabs);
    refill_reserve(memory);
}

void memory_destroy(struct memory *memory)
{
    assert(memory->used == 0);
    while (make_room(memory, 0))
        continue;
}

bool memory_has_room(struct memory *memory, size_t size)
{
    if (size <= memory->limit && memory_stored(memory) <= memory->limit - size &&
        refill_reserve(memory))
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

bool memory_can_place(const struct memory *memory, size_t size)
{
    size_t footprint = memory->slabs.occupied + memory->large + size;
    size_t excess = saturating_sub(footprint, memory->limit);
    return excess <= memory->limit / 8 + memory->buffered + SLAB_ALLOWANCE ||
           (is_small(size) && slabs_have_gap(&memory->slabs, size));
}

/* Freeing 100 MB of ordinary pages holds up every client for 8 ms. */
static void prefer_huge_pages(char *block, size_t size)
{
    size_t offset = (uintptr_t)block % (size_t)getpagesize();
    madvise(block - offset, size + offset, MADV_HUGEPAGE);
}

void *memory_alloc(struct memory *memory, size_t size)
{
    void *block;
    while (!(block = is_small(size) ? slabs_alloc(&memory->slabs, size) : malloc(size))) {
        if (!make_room(memory, size))
            return NULL;
    }
    if (!is_small(size))
        count_large(memory, 0, size);
    if (size >= HUGE_PAGES_FROM)
        prefer_huge_pages(block, size);
    memory->used += size;
    return block;
}

void *memory_resize(struct memory *memory, void *block, size_t size, size_t new_size)
{
    void *resized;
    if (is_small(size) || is_small(new_size)) {
        resized = memory_alloc(memory, new_size);
        if (resized && block) {
            memcpy(resized, block, min(size, new_size));
            memory_free(memory, block, size);
        }
        return resized;
    }

    while (!(resized = realloc(block, new_size))) {
        if (!make_room(memory, new_size))
            return NULL;
    }
    count_large(memory, size, new_size);
    memory->used += new_size - size;
    return resized;
}

void memory_free(struct memory *memory, void *block, size_t size)
{
    if (!block)
        return;
    memory->used -= size;
    if (is_small(size)) {
        slabs_free(&memory->slabs, block);
        return;
    }
    free(block);
    count_large(memory, size, 0);
    if (memory->large_peak - memory->large >= LARGE_TRIMMED_AT_ONCE)
        trim_large(memory);
}

bool memory_trim(struct memory *memory)
{
    /* A busy queue empties a few slabs in every turn, and chasing those would never end. */
    for (int released = 0; slabs_release_one(&memory->slabs);) {
        if (++released == SLABS_PER_TRIM)
            return true;
    }
    size_t freed = memory->large_peak - memory->large;
    if (freed >= LARGE_WORTH_TRIMMING && freed >= memory->large / 4)
        trim_large(memory);
    return false;
}
