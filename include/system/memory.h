/* Mappings and malloc, where systems differ. base/pages.h has the calls that others use. */
#pragma once

#include <stddef.h>

void system_tune_malloc(void);

void system_avoid_huge_pages(void *start, size_t size);
void system_populate_pages(void *start, size_t size);
void system_discard_pages(void *start, size_t size);
void *system_grow_mapping(void *start, size_t size, size_t new_size);
