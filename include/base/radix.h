/* A map from ids to pointers, as a 64-way tree. Consecutive ids cost 8 bytes each, gaps cost
 * nothing, it can be read in order, and it never rehashes. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

/* All zero is an empty map. */
struct radix {
    void *root;
    int shift; /* of the id's digit at the root */

    /* The leaf that was changed last, or NULL. The next id is usually in it too. */
    struct radix_node *recent;
    uint64_t recent_id; /* any in its range */
};

/* `id` must be absent. False, with the contents unchanged, if memory ran out. */
bool radix_insert(struct radix *radix, struct memory *memory, uint64_t id, void *value);
/* `id` must be present. */
void radix_remove(struct radix *radix, struct memory *memory, uint64_t id);
/* Gives `id`, which must be present, this value. Offers the nodes on the way to memory_move. */
void radix_move(struct radix *radix, struct memory *memory, uint64_t id, void *value);

void *radix_find(const struct radix *radix, uint64_t id);
/* Warms the cache for a radix_find of `id`, which must be present. */
void radix_prefetch(const struct radix *radix, uint64_t id);
/* The value with the lowest id that is at least `id`, or NULL. */
void *radix_find_from(const struct radix *radix, uint64_t id);
