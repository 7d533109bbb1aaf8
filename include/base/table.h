/* A hash table of intrusive nodes. It grows and shrinks a bucket at a time (linear hashing), so no
 * call ever rehashes it all. Comparing keys is up to the caller. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

#include <stdint.h>

struct table_node {
    struct table_node *next;
    uint64_t hash;
};

struct table {
    struct table_node **buckets;
    size_t count, bucket_count, capacity;
};

uint64_t table_hash(struct text key, uint64_t seed);

bool table_init(struct table *table, struct memory *memory);
/* Also takes a table that is all zero. */
void table_free(struct table *table, struct memory *memory);

/* Cannot fail: without memory to grow, the chains get longer. */
void table_insert(struct table *table, struct memory *memory, struct table_node *node,
                  uint64_t hash);
void table_remove(struct table *table, struct memory *memory, struct table_node *node);

/* The first node with this hash, and then each further one; NULL at the end. */
struct table_node *table_first(const struct table *table, uint64_t hash);
struct table_node *table_next(const struct table_node *node);
