/* The Linux side of system/memory.h. */
#include "system/memory.h"

#include <malloc.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

void system_tune_malloc(void)
{
#ifdef __GLIBC__
    /* The log's threads hardly allocate, and each arena takes 64 MB of address space. */
    mallopt(M_ARENA_MAX, 1);
#endif
}

void system_avoid_huge_pages(void *start, size_t size)
{
    madvise(start, size, MADV_NOHUGEPAGE);
}

void system_populate_pages(void *start, size_t size)
{
    madvise(start, size, MADV_POPULATE_WRITE); /* Linux before 5.14 refuses, which does no harm */
}

void system_discard_pages(void *start, size_t size)
{
    madvise(start, size, MADV_DONTNEED);
}

void *system_grow_mapping(void *start, size_t size, size_t new_size)
{
    void *grown = mremap(start, size, new_size, MREMAP_MAYMOVE);
    return grown == MAP_FAILED ? NULL : grown;
}
