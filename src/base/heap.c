#include "base/heap.h"

#include <assert.h>

enum {
    MAX_COUNT = 1 << 30,
    DOUBLES_UNTIL = 16,
    /* A busy queue empties and fills all the time, so a heap this small keeps its room, as long as
     * half of the memory is free. */
    KEPT_CAPACITY = 1024,
};

static size_t capacity_for(size_t count)
{
    return count < DOUBLES_UNTIL ? 2 * count : count + count / 4;
}

static bool set_capacity(struct heap *heap, struct memory *memory, size_t capacity)
{
    struct heap_entry *entries = memory_resize(
        memory, heap->entries, heap->capacity * sizeof *entries, capacity * sizeof *entries);
    if (!entries)
        return false;
    heap->entries = entries;
    heap->capacity = (uint32_t)capacity;
    return true;
}

bool heap_reserve(struct heap *heap, struct memory *memory, size_t count)
{
    return count <= heap->capacity ||
           (count <= MAX_COUNT && set_capacity(heap, memory, capacity_for(count)));
}

size_t heap_reserve_cost(const struct heap *heap, size_t count)
{
    if (count <= heap->capacity)
        return 0;
    return (capacity_for(count) - heap->capacity) * sizeof(struct heap_entry);
}

void heap_shrink(struct heap *heap, struct memory *memory, size_t count)
{
    if (count <= heap->capacity / 4 && heap->capacity > DOUBLES_UNTIL &&
        (heap->capacity > KEPT_CAPACITY || memory->used > memory->limit / 2))
        set_capacity(heap, memory, heap->capacity / 2);
}

void heap_move(struct heap *heap, struct memory *memory)
{
    heap->entries = memory_move(memory, heap->entries, heap->capacity * sizeof *heap->entries);
}

void heap_free(struct heap *heap, struct memory *memory)
{
    memory_free(memory, heap->entries, heap->capacity * sizeof *heap->entries);
    *heap = (struct heap){0};
}

static inline bool precedes(struct heap_entry a, struct heap_entry b, heap_tie_break *before)
{
    if (__builtin_expect(a.key == b.key, 0))
        return before && before(a.node, b.node);
    return a.key < b.key;
}

static inline void place(struct heap_entry *entries, size_t index, struct heap_entry entry)
{
    entries[index] = entry;
    entry.node->index = (uint32_t)index;
}

static void sift_up(struct heap *heap, size_t hole, struct heap_entry entry, heap_tie_break *before)
{
    struct heap_entry *entries = heap->entries;
    while (hole > 0 && precedes(entry, entries[(hole - 1) / 2], before)) {
        place(entries, hole, entries[(hole - 1) / 2]);
        hole = (hole - 1) / 2;
    }
    place(entries, hole, entry);
}

/* The entry nearly always belongs near the bottom, so the hole goes all the way down first: one
 * comparison a level, and none of them a branch to mispredict. */
static void fill(struct heap *heap, size_t hole, struct heap_entry entry, heap_tie_break *before)
{
    struct heap_entry *entries = heap->entries;
    size_t count = heap->count;

    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        if (4 * child + 10 < count) {
            __builtin_prefetch(&entries[4 * child + 3]);
            __builtin_prefetch(&entries[4 * child + 7]);
            __builtin_prefetch(&entries[4 * child + 10]);
        }
        if (child + 1 < count)
            child += precedes(entries[child + 1], entries[child], before);
        entries[hole] = entries[child];
    }
    sift_up(heap, hole, entry, before);
}

static size_t locate_from(const struct heap *heap, const struct heap_node *node, size_t index)
{
    while (index >= heap->count || heap->entries[index].node != node) {
        assert(index > 0);
        index = (index - 1) / 2;
    }
    return index;
}

static size_t locate(const struct heap *heap, const struct heap_node *node)
{
    return locate_from(heap, node, heap_top(heap) == node ? 0 : node->index);
}

void heap_relink(struct heap *heap, const struct heap_node *old, struct heap_node *node)
{
    heap->entries[locate_from(heap, old, node->index)].node = node;
}

uint64_t heap_key(const struct heap *heap, const struct heap_node *node)
{
    return heap->entries[locate(heap, node)].key;
}

void heap_push(struct heap *heap, struct heap_node *node, uint64_t key, heap_tie_break *before)
{
    assert(heap->count < heap->capacity);
    sift_up(heap, heap->count++, (struct heap_entry){key, node}, before);
}

void heap_remove(struct heap *heap, struct heap_node *node, heap_tie_break *before)
{
    size_t hole = locate(heap, node);
    struct heap_entry last = heap->entries[--heap->count];
    if (last.node == node)
        return;
    /* Jobs that are reserved together have one deadline. */
    if (!before && last.key == heap->entries[hole].key)
        place(heap->entries, hole, last);
    else
        fill(heap, hole, last, before);
}

void heap_change(struct heap *heap, struct heap_node *node, uint64_t key, heap_tie_break *before)
{
    fill(heap, locate(heap, node), (struct heap_entry){key, node}, before);
}
