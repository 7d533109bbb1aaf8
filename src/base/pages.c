#include "base/pages.h"

#include "system/memory.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

size_t pages_round_up(size_t size)
{
    size_t mask = (size_t)getpagesize() - 1;
    return (size + mask) & ~mask;
}

void *pages_map(size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    /* A huge page would make untouched pages real, and finding one can hold up every client. */
    system_avoid_huge_pages(start, size);
    return start;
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
