/* A growing array of job ids. */
#pragma once

#include "fail.h"

#include <stdint.h>
#include <stdlib.h>

/* All zero is an empty array. The owner frees `items`. */
struct ids {
    uint64_t *items;
    size_t count, capacity;
};

static inline void ids_add(struct ids *ids, uint64_t id)
{
    if (ids->count == ids->capacity) {
        ids->capacity = ids->capacity ? 2 * ids->capacity : 64;
        ids->items = allocated(reallocarray(ids->items, ids->capacity, sizeof *ids->items));
    }
    ids->items[ids->count++] = id;
}

/* For qsort and bsearch. */
static inline int ids_compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}
