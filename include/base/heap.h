/* A binary min-heap of intrusive nodes. Keys sit in the array, so ordering it reads no node.
 * Only heap_reserve can fail: room is secured first, and then nothing else allocates. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct heap_node {
    /* The node's entry is at this index, or at one of its ancestors. Taking the top moves a whole
     * path of nodes up, and updating each of them would miss the cache at every level. */
    uint32_t index;
};

struct heap_entry {
    uint64_t key;
    struct heap_node *node;
};

/* All zero is an empty heap. */
struct heap {
    struct heap_entry *entries;
    uint32_t count, capacity;
};

/* Whether `a` goes before `b` when their keys are equal. NULL if that does not matter. Every call
 * on one heap passes the same. */
typedef bool heap_tie_break(const struct heap_node *a, const struct heap_node *b);

/* Makes room for `count` nodes in all. */
bool heap_reserve(struct heap *heap, struct memory *memory, size_t count);
/* The bytes that heap_reserve would add. */
size_t heap_reserve_cost(const struct heap *heap, size_t count);
/* Gives back some of the room beyond `count` nodes, if there is much. */
void heap_shrink(struct heap *heap, struct memory *memory, size_t count);
void heap_free(struct heap *heap, struct memory *memory);

/* Offers the array to memory_move. */
void heap_move(struct heap *heap, struct memory *memory);
/* After a node has been moved in memory. `old` is not read. */
void heap_relink(struct heap *heap, const struct heap_node *old, struct heap_node *node);

void heap_push(struct heap *heap, struct heap_node *node, uint64_t key, heap_tie_break *before);
void heap_remove(struct heap *heap, struct heap_node *node, heap_tie_break *before);
void heap_change(struct heap *heap, struct heap_node *node, uint64_t key, heap_tie_break *before);

/* NULL if the heap is empty. */
static inline struct heap_node *heap_top(const struct heap *heap)
{
    return heap->count > 0 ? heap->entries[0].node : NULL;
}

/* UINT64_MAX, which is also NEVER, if the heap is empty. */
static inline uint64_t heap_top_key(const struct heap *heap)
{
    return heap->count > 0 ? heap->entries[0].key : UINT64_MAX;
}

uint64_t heap_key(const struct heap *heap, const struct heap_node *node);
