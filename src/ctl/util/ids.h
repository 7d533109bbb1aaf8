/* Growing arrays, and one of job ids. */
#pragma once

#include "fail.h"

#include <stdint.h>
#include <stdlib.h>

/* Returns the array with room for one more than its `count` items. It doubles when the count is a
 * power of two, so that no capacity need be kept. */
static inline void *array_grow(void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    return allocated(reallocarray(items, count ? 2 * count : 1, item_size));
}

/* All zero is an empty array. The owner frees `items`. */
struct ids {
    uint64_t *items;
    size_t count;
};

static inline void ids_add(struct ids *ids, uint64_t id)
{
    ids->items = array_grow(ids->items, ids->count, sizeof id);
    ids->items[ids->count++] = id;
}

/* For qsort and bsearch. */
static inline int ids_compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}
