#include "base/table.h"

#include <assert.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MIN_CAPACITY = 8,
    GROWN_AT_ONCE = 1024,
    /* Growing ahead stops at this many buckets for each node, and a removal drops up to as many. So
     * a table that has been emptied is small again. */
    MAX_BUCKETS_PER_NODE = 32,
};

uint64_t table_hash(struct text key, uint64_t seed)
{
    return XXH3_64bits_withSeed(key.data, key.length, seed);
}

static size_t highest_bit(size_t value)
{
    return (size_t)1 << (63 - __builtin_clzll(value));
}

/* A hash whose bucket has not been split off yet lives in the one it will be split from. */
static struct table_node **bucket_of(const struct table *table, uint64_t hash)
{
    size_t half = highest_bit(table->bucket_count);
    size_t index = hash & (2 * half - 1);
    return &table->buckets[index < table->bucket_count ? index : index - half];
}

static void link_chain(struct table *table, struct table_node *node)
{
    for (struct table_node *next; node; node = next) {
        struct table_node **bucket = bucket_of(table, node->hash);
        next = node->next;
        node->next = *bucket;
        *bucket = node;
    }
}

static bool set_capacity(struct table *table, struct memory *memory, size_t capacity)
{
    struct table_node **buckets = memory_resize(
        memory, table->buckets, table->capacity * sizeof *buckets, capacity * sizeof *buckets);
    if (!buckets)
        return false;
    table->buckets = buckets;
    table->capacity = capacity;
    return true;
}

static void add_bucket(struct table *table, struct memory *memory)
{
    size_t added = table->bucket_count;
    if (added == table->capacity && !set_capacity(table, memory, added + added / 4))
        return;

    struct table_node **source = &table->buckets[added - highest_bit(added)];
    struct table_node *chain = *source;
    *source = table->buckets[table->bucket_count++] = NULL;
    link_chain(table, chain);
}

static void drop_bucket(struct table *table, struct memory *memory)
{
    link_chain(table, table->buckets[--table->bucket_count]);
    if (table->bucket_count < table->capacity / 2 && table->capacity > 2 * MIN_CAPACITY)
        set_capacity(table, memory, table->capacity - table->capacity / 4);
}

bool table_init(struct table *table, struct memory *memory)
{
    *table = (struct table){.bucket_count = 1};
    if (!set_capacity(table, memory, MIN_CAPACITY))
        return false;
    table->buckets[0] = NULL;
    return true;
}

void table_free(struct table *table, struct memory *memory)
{
    memory_free(memory, table->buckets, table->capacity * sizeof *table->buckets);
}

void table_insert(struct table *table, struct memory *memory, struct table_node *node,
                  uint64_t hash)
{
    *node = (struct table_node){.hash = hash};
    link_chain(table, node);
    if (++table->count > table->bucket_count)
        add_bucket(table, memory);
}

void table_grow_toward(struct table *table, struct memory *memory, size_t count)
{
    count = min(count, MAX_BUCKETS_PER_NODE * table->count);
    for (int i = 0; i < GROWN_AT_ONCE && table->bucket_count < count; i++)
        add_bucket(table, memory);
}

static struct table_node **link_to(const struct table *table, const struct table_node *node,
                                   uint64_t hash)
{
    struct table_node **link = bucket_of(table, hash);
    for (; *link != node; link = &(*link)->next)
        assert(*link);
    return link;
}

void table_move(struct table *table, struct memory *memory)
{
    table->buckets = memory_move(memory, table->buckets, table->capacity * sizeof *table->buckets);
}

void table_relink(struct table *table, const struct table_node *old, struct table_node *node)
{
    *link_to(table, old, node->hash) = node;
}

void table_remove(struct table *table, struct memory *memory, struct table_node *node)
{
    *link_to(table, node, node->hash) = node->next;
    table->count--;
    for (int i = 0;
         i < MAX_BUCKETS_PER_NODE && table->bucket_count > 2 * table->count + MIN_CAPACITY; i++)
        drop_bucket(table, memory);
}

static struct table_node *find_in_chain(struct table_node *node, uint64_t hash)
{
    while (node && node->hash != hash)
        node = node->next;
    return node;
}

struct table_node *table_first(const struct table *table, uint64_t hash)
{
    return find_in_chain(*bucket_of(table, hash), hash);
}

void table_prefetch(const struct table *table, const uint64_t *hashes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(bucket_of(table, hashes[i]));
    for (size_t i = 0; i < count; i++) {
        const struct table_node *first = *bucket_of(table, hashes[i]);
        __builtin_prefetch(first ? (const void *)first : table);
    }
}

struct table_node *table_next(const struct table_node *node)
{
    return find_in_chain(node->next, node->hash);
}

uint64_t table_hash_pair(uint64_t first, uint64_t second, uint64_t seed)
{
    uint64_t pair[] = {first, second};
    return XXH3_64bits_withSeed(pair, sizeof pair, seed);
}

/* A scan goes in the order of the hashes' reversed bits. However far the buckets have been split,
 * each then holds one unbroken range. Positions fit in a JSON number. */
enum { POSITION_BITS = 52 };

static uint64_t reverse(uint64_t bits)
{
    bits = (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
    bits = (bits & 0x3333333333333333) << 2 | (bits >> 2 & 0x3333333333333333);
    bits = (bits & 0x0f0f0f0f0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(bits) >> (64 - POSITION_BITS);
}

size_t table_scan(const struct table *table, uint64_t *cursor, struct table_node **page,
                  size_t capacity)
{
    const uint64_t end = (uint64_t)1 << POSITION_BITS;
    uint64_t step = end / (2 * highest_bit(table->bucket_count));
    size_t count = 0;

    while (*cursor < end && count < capacity) {
        uint64_t next = *cursor - *cursor % step + step;
        struct table_node *first = NULL;
        for (struct table_node *node = *bucket_of(table, reverse(*cursor)); node;
             node = node->next) {
            uint64_t position = reverse(node->hash);
            if (position >= *cursor && position < next) {
                first = node;
                next = position + 1;
            }
        }
        if (first)
            page[count++] = first;
        *cursor = next;
    }
    if (*cursor >= end)
        *cursor = 0;
    return count;
}
