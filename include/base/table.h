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

/* Adds some of the buckets that `count` nodes will need. That is quicker before they are in. */
void table_grow_toward(struct table *table, struct memory *memory, size_t count);

/* Offers the buckets to memory_move. */
void table_move(struct table *table, struct memory *memory);
/* After a node has been moved in memory. `old` is not read. */
void table_relink(struct table *table, const struct table_node *old, struct table_node *node);

/* The first node with this hash, and then each further one; NULL at the end. */
struct table_node *table_first(const struct table *table, uint64_t hash);
struct table_node *table_next(const struct table_node *node);

/* Warms the cache for several lookups at once, so that their misses overlap. */
void table_prefetch(const struct table *table, const uint64_t *hashes, size_t count);

#define table_for_each_match(node, table, hash)                                                    \
    for (struct table_node * (node) = table_first(table, hash); (node); (node) = table_next(node))

/* A hash of two numbers or pointers. */
uint64_t table_hash_pair(uint64_t first, uint64_t second, uint64_t seed);

/* Pages through a table that may change in between: a node that stays throughout is seen once.
 * `*cursor` is 0 to start, and again at the end. Returns how many nodes it put in `page`. */
size_t table_scan(const struct table *table, uint64_t *cursor, struct table_node **page,
                  size_t capacity);
