#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

size_t pages_round_up(size_t size)
{
    size_t mask = (size_t)getpagesize() - 1;
    return (size + mask) & ~mask;
}

static void *map(void *place, size_t size, int flags)
{
    void *start = mmap(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | flags, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
#ifdef MADV_NOHUGEPAGE
    /* A huge page would make untouched pages real, and finding one can hold up every client. */
    madvise(start, size, MADV_NOHUGEPAGE);
#endif
    return start;
}

void *pages_map(size_t size)
{
    return map(NULL, size, 0);
}

void *pages_map_aligned(size_t size)
{
    char *start = pages_map(2 * size);
    if (!start)
        return NULL;

    /* The highest aligned place adjoins the previous mapping, so the kernel merges the two. */
    size_t excess = (uintptr_t)start % size;
    char *aligned = start + size - excess;
    pages_unmap(start, size - excess);
    if (excess > 0)
        pages_unmap(aligned + size, excess);
    return aligned;
}

bool pages_unmap(void *start, size_t size)
{
    return munmap(start, size) == 0;
}

void *pages_grow(void *start, size_t size, size_t new_size)
{
#ifdef MREMAP_MAYMOVE
    void *grown = mremap(start, size, new_size, MREMAP_MAYMOVE);
    return grown == MAP_FAILED ? NULL : grown;
#else
    return NULL;
#endif
}

void pages_populate(void *start, size_t size)
{
#ifdef MADV_POPULATE_WRITE
    madvise(start, size, MADV_POPULATE_WRITE); /* old kernels refuse, which does no harm */
#endif
}

void pages_discard(void *start, size_t size)
{
#ifdef __linux__
    madvise(start, size, MADV_DONTNEED);
#else
    map(start, size, MAP_FIXED); /* elsewhere, that advice frees nothing */
#endif
}
