/* Memory straight from the kernel. Addresses and sizes are multiples of the page size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

size_t pages_round_up(size_t size);

/* Pages take no real memory until they are touched. NULL on failure. */
void *pages_map(size_t size);
/* The same, aligned to `size`, which is a power of two. */
void *pages_map_aligned(size_t size);
/* Takes any part of a mapping. False if the hole would be one mapping too many. */
bool pages_unmap(void *start, size_t size);
