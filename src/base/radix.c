#include "base/radix.h"

#include <assert.h>

enum { DIGIT_BITS = 6, FAN_OUT = 1 << DIGIT_BITS, MAX_DEPTH = 11 };

/* No node is empty. A slot whose bit is clear holds garbage. */
struct radix_node {
    uint64_t occupied;
    void *slots[FAN_OUT];
};

static unsigned digit_of(uint64_t id, int shift)
{
    return (id >> shift) % FAN_OUT;
}

static bool has(const struct radix_node *node, unsigned digit)
{
    return (node->occupied >> digit) & 1;
}

static bool covers(const struct radix *radix, uint64_t id)
{
    return radix->root && id >> radix->shift < FAN_OUT;
}

static bool is_recent(const struct radix *radix, uint64_t id)
{
    return (id ^ radix->recent_id) < FAN_OUT && radix->recent;
}

static void set_recent(struct radix *radix, struct radix_node *leaf, uint64_t id)
{
    radix->recent = leaf;
    radix->recent_id = id;
}

static uint64_t bit_of(unsigned digit)
{
    return (uint64_t)1 << digit;
}

static void fill_slot(struct radix_node *node, unsigned digit, void *child)
{
    assert(!has(node, digit));
    node->slots[digit] = child;
    node->occupied |= bit_of(digit);
}

static struct radix_node *new_node(struct memory *memory, unsigned digit, void *child)
{
    struct radix_node *node = memory_alloc(memory, sizeof *node);
    if (node) {
        node->occupied = 0;
        fill_slot(node, digit, child);
    }
    return node;
}

/* Builds the nodes that lead to `value` from a slot at `shift`. Returns what goes in that slot. */
static void *new_branch(struct memory *memory, uint64_t id, int shift, void *value)
{
    void *child = value;
    for (int level = 0; level < shift; level += DIGIT_BITS) {
        struct radix_node *node = new_node(memory, digit_of(id, level), child);
        if (!node) {
            while ((level -= DIGIT_BITS) >= 0) {
                node = child;
                child = node->slots[digit_of(id, level)];
                memory_free(memory, node, sizeof *node);
            }
            return NULL;
        }
        child = node;
    }
    return child;
}

static bool insert_from_root(struct radix *radix, struct memory *memory, uint64_t id, void *value)
{
    if (!radix->root) {
        while (id >> radix->shift >= FAN_OUT)
            radix->shift += DIGIT_BITS;
        radix->root = new_branch(memory, id, radix->shift + DIGIT_BITS, value);
        return radix->root;
    }
    for (; !covers(radix, id); radix->shift += DIGIT_BITS) {
        struct radix_node *root = new_node(memory, 0, radix->root);
        if (!root)
            return false;
        radix->root = root;
    }

    struct radix_node *node = radix->root;
    int shift = radix->shift;
    for (; has(node, digit_of(id, shift)); shift -= DIGIT_BITS) {
        assert(shift > 0);
        node = node->slots[digit_of(id, shift)];
    }
    void *branch = new_branch(memory, id, shift, value);
    if (!branch)
        return false;
    fill_slot(node, digit_of(id, shift), branch);
    if (shift == 0)
        set_recent(radix, node, id);
    return true;
}

bool radix_insert(struct radix *radix, struct memory *memory, uint64_t id, void *value)
{
    if (!is_recent(radix, id))
        return insert_from_root(radix, memory, id, value);
    fill_slot(radix->recent, digit_of(id, 0), value);
    return true;
}

static void remove_from_root(struct radix *radix, struct memory *memory, uint64_t id)
{
    struct radix_node *path[MAX_DEPTH];
    int depth = 0;

    void *child = radix->root;
    for (int shift = radix->shift; shift >= 0; shift -= DIGIT_BITS) {
        struct radix_node *node = path[depth++] = child;
        assert(has(node, digit_of(id, shift)));
        child = node->slots[digit_of(id, shift)];
    }
    for (int shift = 0; depth > 0; shift += DIGIT_BITS) {
        struct radix_node *node = path[--depth];
        node->occupied &= ~bit_of(digit_of(id, shift));
        if (shift == 0)
            set_recent(radix, node->occupied ? node : NULL, id);
        if (node->occupied)
            return;
        memory_free(memory, node, sizeof *node);
    }
    radix->root = NULL;
}

void radix_remove(struct radix *radix, struct memory *memory, uint64_t id)
{
    uint64_t bit = bit_of(digit_of(id, 0));

    if (!is_recent(radix, id) || radix->recent->occupied == bit) {
        remove_from_root(radix, memory, id);
        return;
    }
    assert(radix->recent->occupied & bit);
    radix->recent->occupied ^= bit;
}

void radix_move(struct radix *radix, struct memory *memory, uint64_t id, void *value)
{
    void **slot = &radix->root;
    for (int shift = radix->shift; shift >= 0; shift -= DIGIT_BITS) {
        struct radix_node *node = *slot = memory_move(memory, *slot, sizeof *node);
        assert(has(node, digit_of(id, shift)));
        slot = &node->slots[digit_of(id, shift)];
    }
    *slot = value;
    radix->recent = NULL;
}

void *radix_find(const struct radix *radix, uint64_t id)
{
    if (is_recent(radix, id))
        return has(radix->recent, digit_of(id, 0)) ? radix->recent->slots[digit_of(id, 0)] : NULL;
    if (!covers(radix, id))
        return NULL;
    void *child = radix->root;
    for (int shift = radix->shift; shift >= 0; shift -= DIGIT_BITS) {
        const struct radix_node *node = child;
        if (!has(node, digit_of(id, shift)))
            return NULL;
        child = node->slots[digit_of(id, shift)];
    }
    return child;
}

void radix_prefetch(const struct radix *radix, uint64_t id)
{
    const struct radix_node *node = radix->root;
    for (int shift = radix->shift; shift > 0; shift -= DIGIT_BITS)
        node = node->slots[digit_of(id, shift)];
    __builtin_prefetch(&node->occupied);
    __builtin_prefetch(&node->slots[digit_of(id, 0)]);
}

static void *find_from(const struct radix_node *node, int shift, uint64_t id)
{
    unsigned first = digit_of(id, shift);
    for (uint64_t left = node->occupied >> first << first; left; left &= left - 1) {
        unsigned digit = (unsigned)__builtin_ctzll(left);
        void *found = node->slots[digit];
        if (shift > 0)
            found = find_from(found, shift - DIGIT_BITS, digit == first ? id : 0);
        if (found)
            return found;
    }
    return NULL;
}

void *radix_find_from(const struct radix *radix, uint64_t id)
{
    return covers(radix, id) ? find_from(radix->root, radix->shift, id) : NULL;
}
