/* The POSIX side of system/memory.h. */
#include "system/memory.h"

#include <sys/mman.h>

void system_tune_malloc(void)
{
}

void system_avoid_huge_pages(void *start, size_t size)
{
}

void system_populate_pages(void *start, size_t size)
{
}

/* MADV_DONTNEED frees nothing here. If this fails, the pages only stay in use. */
void system_discard_pages(void *start, size_t size)
{
    (void)mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0);
}

void *system_grow_mapping(void *start, size_t size, size_t new_size)
{
    return NULL;
}
