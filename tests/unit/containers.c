/* The heap, the table and the radix tree, each against a plain array. */
#include "base/heap.h"
#include "base/radix.h"
#include "base/table.h"
#include "harness/faults.h"
#include "harness/require.h"
#include "support/rng.h"
#include "support/test.h"

#include <limits.h>

enum { ITEMS = 3000, STEPS = 12000, SEEDS = 3 };

struct item {
    struct heap_node in_heap;
    struct table_node in_table;
    uint64_t key;
    bool is_in;
};

static struct item items[ITEMS];

/* The container fills during the first half of the steps, and empties during the second. */
static struct item *pick(struct rng *rng, int step)
{
    struct item *item = &items[rng_below(rng, ITEMS)];
    for (int i = 0; i < 8 && item->is_in == (step < STEPS / 2); i++)
        item = &items[rng_below(rng, ITEMS)];
    return item;
}

/* The first of the items with the lowest key that is at least `from`. */
static struct item *lowest(uint64_t from)
{
    struct item *best = NULL;
    for (struct item *item = items; item < items + ITEMS; item++) {
        if (item->is_in && item->key >= from && (!best || item->key < best->key))
            best = item;
    }
    return best;
}

static bool comes_first(const struct heap_node *a, const struct heap_node *b)
{
    return a < b;
}

TEST_EACH(heap_has_the_lowest_on_top, SEEDS)
{
    struct rng rng = {_i};
    struct memory memory;
    struct heap heap = {0};

    memory_init(&memory, SIZE_MAX);
    for (int step = 0; step < STEPS; step++) {
        struct item *item = pick(&rng, step);
        item->key = rng_below(&rng, 10 << 5 * _i);
        if (!item->is_in) {
            size_t expected = memory.used + heap_reserve_cost(&heap, heap.count + 1);
            require(heap_reserve(&heap, &memory, heap.count + 1) && memory.used == expected);
            heap_push(&heap, &item->in_heap, item->key, comes_first);
            item->is_in = true;
        } else if (rng_one_in(&rng, 4)) {
            heap_change(&heap, &item->in_heap, item->key, comes_first);
        } else {
            heap_remove(&heap, &item->in_heap, comes_first);
            heap_shrink(&heap, &memory, heap.count);
            item->is_in = false;
        }
        require(!item->is_in || heap_key(&heap, &item->in_heap) == item->key);
        require(step % 8 > 0 || heap_top(&heap) == (struct heap_node *)lowest(0));
    }
    for (struct item *item; (item = lowest(0)); item->is_in = false) {
        require(heap_top(&heap) == &item->in_heap && heap_top_key(&heap) == item->key);
        heap_remove(&heap, &item->in_heap, comes_first);
    }
    ck_assert_uint_eq(heap_top_key(&heap), UINT64_MAX);
    ck_assert_uint_lt(heap.capacity, ITEMS / 2);
    heap_free(&heap, &memory);
    memory_destroy(&memory);
}

TEST(a_heap_without_a_tie_break_stays_in_order)
{
    struct rng rng = {0};
    struct memory memory;
    struct heap heap = {0};

    memory_init(&memory, SIZE_MAX);
    ck_assert(heap_reserve(&heap, &memory, ITEMS));
    for (int step = 0; step < STEPS; step++) {
        struct item *item = pick(&rng, step);
        if (item->is_in)
            heap_remove(&heap, &item->in_heap, NULL);
        else
            heap_push(&heap, &item->in_heap, item->key = rng_below(&rng, 5), NULL);
        item->is_in = !item->is_in;
    }
    for (struct item *item; (item = lowest(0)); item->is_in = false) {
        require(heap_top_key(&heap) == item->key && heap_key(&heap, &item->in_heap) == item->key);
        heap_remove(&heap, &item->in_heap, NULL);
    }
    heap_free(&heap, &memory);
    memory_destroy(&memory);
}

static bool is_found(const struct table *table, const struct item *item)
{
    struct table_node *node = table_first(table, item->key);
    for (; node && node != &item->in_table; node = table_next(node))
        require(node->hash == item->key);
    return node;
}

/* The first seed runs with no memory to grow in. */
TEST_EACH(table_finds_what_it_holds, SEEDS)
{
    struct rng rng = {_i};
    struct memory memory;
    struct table table;

    memory_init(&memory, SIZE_MAX);
    ck_assert(table_init(&table, &memory));
    faults_start(&memory, 0, _i == 0 ? INT_MAX : 0);
    for (int step = 0; step < STEPS; step++) {
        struct item *item = pick(&rng, step);
        if (item->is_in) {
            table_remove(&table, &memory, &item->in_table);
        } else {
            item->key = rng_next(&(struct rng){rng_below(&rng, ITEMS)});
            table_insert(&table, &memory, &item->in_table, item->key);
        }
        item->is_in = !item->is_in;
        for (int i = 0; step % 1000 == 0 && i < ITEMS; i++)
            require(is_found(&table, &items[i]) == items[i].is_in);
        require(is_found(&table, item) == item->is_in);
        require(_i == 0 || table.bucket_count >= table.count);
    }
    ck_assert_uint_lt(table.capacity, ITEMS / 2);
    table_free(&table, &memory);
    memory_destroy(&memory);
}

/* Dense ids, clusters far apart, and the ends of the range. */
static uint64_t id_of(const struct item *item, int seed)
{
    uint64_t index = (uint64_t)(item - items);
    if (seed == 0)
        return index;
    return seed == 1 ? (index % 7) << 33 | index : UINT64_MAX - (index % 61 << 58 | index);
}

TEST_EACH(radix_reads_in_order, SEEDS)
{
    struct rng rng = {_i};
    struct memory memory;
    struct radix radix = {0};

    memory_init(&memory, SIZE_MAX);
    for (int step = 0; step < STEPS; step++) {
        struct item *item = pick(&rng, step);
        item->key = id_of(item, _i);
        if (item->is_in) {
            radix_remove(&radix, &memory, item->key);
            item->is_in = false;
        } else {
            faults_start(&memory, (int)rng_below(&rng, 12), 1);
            item->is_in = radix_insert(&radix, &memory, item->key, item);
            require(faults_stop() != item->is_in);
        }
        require(radix_find(&radix, item->key) == (item->is_in ? item : NULL));
        uint64_t from = rng_one_in(&rng, 4) ? rng_next(&rng) : item->key + rng_below(&rng, 3) - 1;
        require(step % 8 > 0 || radix_find_from(&radix, from) == lowest(from));
    }
    for (struct item *item; (item = radix_find_from(&radix, 0));)
        radix_remove(&radix, &memory, item->key);
    memory_destroy(&memory);
}
