/* Mappings and malloc, where systems differ. Addresses and sizes are whole pages. */
#pragma once

#include <stddef.h>

void system_tune_malloc(void);

void system_avoid_huge_pages(void *start, size_t size);
/* Touches them all at once, where the system can. */
void system_populate_pages(void *start, size_t size);
/* Makes them untouched again, so that they take no real memory. */
void system_discard_pages(void *start, size_t size);
/* Grows a mapping without copying it, perhaps elsewhere. NULL if the system will not or cannot. */
void *system_grow_mapping(void *start, size_t size, size_t new_size);
