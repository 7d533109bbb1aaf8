#include "base/table.h"

#include <assert.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MIN_CAPACITY = 8 };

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

void table_remove(struct table *table, struct memory *memory, struct table_node *node)
{
    struct table_node **link = bucket_of(table, node->hash);
    for (; *link != node; link = &(*link)->next)
        assert(*link);
    *link = node->next;
    table->count--;
    while (table->bucket_count > 2 * table->count + MIN_CAPACITY)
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

struct table_node *table_next(const struct table_node *node)
{
    return find_in_chain(node->next, node->hash);
}
