/* Slabs, extents, counted memory and buffers. */
#include "base/buffer.h"
#include "harness/faults.h"
#include "harness/require.h"
#include "support/rng.h"
#include "support/test.h"

#include <sys/resource.h>

enum { BLOCKS = 1000, SEEDS = 3 };

struct block {
    unsigned char *bytes;
    size_t size;
};

static bool is_all(const unsigned char *bytes, size_t size, unsigned char value)
{
    return size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

TEST_EACH(blocks_keep_their_bytes_and_are_counted, SEEDS)
{
    static struct block blocks[BLOCKS];
    struct rng rng = {_i};
    struct memory memory;
    size_t total = 0;

    memory_init(&memory, SIZE_MAX);
    for (int step = 0; step < 10000; step++) {
        uint32_t index = rng_below(&rng, BLOCKS);
        struct block *block = &blocks[index];
        uint32_t most = 4 * SLAB_BLOCK_MAX >> rng_below(&rng, 12);
        size_t size = rng_one_in(&rng, 4) ? 0 : 1 + rng_below(&rng, most);

        require(is_all(block->bytes, block->size, index));
        if (size == 0) {
            memory_free(&memory, block->bytes, block->size);
            block->bytes = NULL;
        } else {
            block->bytes = memory_resize(&memory, block->bytes, block->size, size);
            require(block->bytes && (uintptr_t)block->bytes % 8 == 0);
            require(is_all(block->bytes, min(size, block->size), index));
            memset(block->bytes, (int)index, size);
        }
        total += size - block->size;
        block->size = size;
        require(memory.used == total);
    }
    for (int i = 0; i < BLOCKS; i++)
        memory_free(&memory, blocks[i].bytes, blocks[i].size);
    while (memory_trim(&memory))
        continue;
    ck_assert_uint_eq(memory_resident(&memory), 0);
    memory_destroy(&memory);
}

static void *take(struct slabs *slabs, size_t size)
{
    void *block = slabs_alloc(slabs, size);
    return block || !slabs_grow(slabs, size, true) ? block : slabs_alloc(slabs, size);
}

static void fill_and_empty_slabs(struct slabs *slabs, int block_count)
{
    void *blocks[BLOCKS];
    for (int i = 0; i < block_count; i++)
        blocks[i] = take(slabs, 32 * 1024);
    for (int i = 0; i < block_count; i++)
        slabs_free(slabs, blocks[i]);
}

TEST(trimming_goes_on_after_a_drain_but_not_under_steady_churn)
{
    struct memory memory;

    memory_init(&memory, SIZE_MAX);
    fill_and_empty_slabs(&memory.slabs, BLOCKS);
    int turns = 0;
    do {
        ck_assert_int_lt(turns++, BLOCKS);
        fill_and_empty_slabs(&memory.slabs, 20);
    } while (memory_trim(&memory));
    ck_assert_int_gt(turns, 1);
    ck_assert(list_is_empty(&memory.slabs.empty));
    memory_destroy(&memory);
}

/* A block of the size before stays in use, so that a slab which is shared wrongly shows. */
TEST(every_size_gets_a_block_that_is_big_enough_and_not_much_bigger)
{
    struct slabs slabs;
    void *previous = NULL;

    slabs_init(&slabs);
    for (size_t size = 1; size <= SLAB_BLOCK_MAX; size += 1 + size / 1024) {
        char *first = take(&slabs, size), *second = take(&slabs, size);
        size_t distance = (size_t)(first < second ? second - first : first - second);
        require(distance >= size);
        require(size > SLAB_SIZE / 4 || distance <= 2 * (size + 7 + size / 16));
        slabs_free(&slabs, second);
        if (previous)
            slabs_free(&slabs, previous);
        previous = first;
    }
    slabs_free(&slabs, previous);
    ck_assert_uint_eq(slabs.occupied, 0);
    while (slabs_release(&slabs))
        continue;
}

TEST(a_slab_goes_back_once_its_last_block_is_free)
{
    static void *blocks[BLOCKS];
    struct slabs slabs;
    int released = 0;

    slabs_init(&slabs);
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = memset(take(&slabs, 1024), i, 1024);
    ck_assert(!slabs_release(&slabs));

    slabs_free(&slabs, blocks[0]);
    for (int i = 1; i < BLOCKS - 1; i++) {
        require(is_all(blocks[i], 1024, i));
        slabs_free(&slabs, blocks[i]);
    }
    while (slabs_release(&slabs))
        released++;
    ck_assert_int_eq(released, 3);

    slabs_free(&slabs, blocks[BLOCKS - 1]);
    ck_assert(slabs_release(&slabs));
}

TEST(the_limit_leaves_out_buffers_and_binds_only_those_who_ask)
{
    struct memory memory;
    memory_init(&memory, 1000);
    struct buffer buffer = buffer_new(&memory);

    ck_assert(buffer_reserve(&buffer, 5000));
    void *block = memory_alloc(&memory, 600);
    ck_assert(memory_has_room(&memory, 400));
    ck_assert(!memory_has_room(&memory, 401));
    ck_assert(!memory_has_room(&memory, SIZE_MAX));

    block = memory_resize(&memory, block, 600, 2000);
    ck_assert_ptr_nonnull(block);
    ck_assert(!memory_has_room(&memory, 0));
    memory_free(&memory, block, 2000);
    buffer_free(&buffer);
    memory_destroy(&memory);
}

TEST(buffers_past_their_budget_borrow_from_the_limit)
{
    struct memory memory;
    memory_init(&memory, 64 << 20);
    struct buffer buffer = buffer_new(&memory);

    ck_assert(buffer_reserve(&buffer, 7 << 20));
    ck_assert_uint_eq(memory_stored(&memory), 0);
    ck_assert(buffer_reserve(&buffer, 15 << 20));
    ck_assert_uint_eq(memory_stored(&memory), 8 << 20);
    ck_assert(buffer_reserve(&buffer, 60 << 20));
    ck_assert(memory_has_room(&memory, 32 << 20));
    buffer_free(&buffer);
    memory_destroy(&memory);
}

/* Under AddressSanitizer there are no slabs, and address space cannot be limited. */
#ifndef __SANITIZE_ADDRESS__
TEST(gaps_count_toward_the_limit_until_their_blocks_are_moved)
{
    enum { LIMIT = 48 << 20, SIZE = 1000, COUNT = LIMIT / SIZE, KEPT_ONE_IN = 100 };
    static void *blocks[COUNT];
    struct memory memory;

    memory_init(&memory, LIMIT);
    for (int i = 0; i < COUNT; i++)
        blocks[i] = memset(memory_alloc(&memory, SIZE), i, SIZE);
    ck_assert(!memory_start_evacuation(&memory, SLAB_SIZE));
    for (int i = 0; i < COUNT; i++) {
        if (i % KEPT_ONE_IN > 0)
            memory_free(&memory, blocks[i], SIZE);
    }
    ck_assert(!memory_has_room(&memory, LIMIT / 4));

    ck_assert(memory_start_evacuation(&memory, LIMIT / 2));
    for (int i = 0; i < COUNT; i += KEPT_ONE_IN)
        blocks[i] = memory_move(&memory, blocks[i], SIZE);
    memory_end_evacuation(&memory);
    ck_assert_int_gt(memory.regained, LIMIT / 2);
    ck_assert_uint_le(memory_gaps(&memory), SLAB_SIZE);
    ck_assert_uint_eq(memory_stored(&memory), memory.used);

    for (int i = 0; i < COUNT; i += KEPT_ONE_IN) {
        require(is_all(blocks[i], SIZE, i));
        memory_free(&memory, blocks[i], SIZE);
    }
    memory_destroy(&memory);
}

static const size_t big_sizes[] = {34000, 140000, 300000, 64 << 20};

TEST_EACH(freed_memory_of_any_size_goes_back_a_little_at_a_time, ROWS(big_sizes))
{
    enum { TOTAL = 128 << 20 };
    static void *blocks[TOTAL / 34000];
    size_t size = big_sizes[_i], count = TOTAL / size;
    struct memory memory;

    memory_init(&memory, SIZE_MAX);
    for (size_t i = 0; i < count; i++)
        blocks[i] = memory_alloc(&memory, size);
    size_t resident = memory_resident(&memory);
    ck_assert_uint_le(resident, TOTAL + TOTAL / 8);
    for (size_t i = 1; i < count; i += 2)
        memory_free(&memory, blocks[i], size);
    for (size_t i = 0; i < count; i += 2)
        memory_free(&memory, blocks[i], size);

    for (bool has_more = true; has_more; resident = memory_resident(&memory)) {
        has_more = memory_trim(&memory);
        ck_assert_uint_le(resident - memory_resident(&memory), 5 << 20);
    }
    ck_assert_uint_eq(resident, 0);
    memory_destroy(&memory);
}

TEST(when_the_system_refuses_new_work_stops_and_the_reserve_serves)
{
    struct memory memory;
    struct rlimit limit;
    void **chain = NULL;

    memory_init(&memory, SIZE_MAX);
    void *large = memory_alloc(&memory, 5000);
    getrlimit(RLIMIT_AS, &limit);
    setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max});
    void *huge = memory_alloc(&memory, 1 << 30);
    void *grown = memory_resize(&memory, large, 5000, 1 << 30);
    bool had_room = memory_has_room(&memory, 100);
    setrlimit(RLIMIT_AS, &limit);
    ck_assert_msg(!huge && !grown && had_room, "a huge block must not use up the reserve");
    memory_free(&memory, large, 5000);

    setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, limit.rlim_max});
    size_t admitted = 0;
    for (void **block; (block = memory_alloc(&memory, 512)); chain = block) {
        *block = chain;
        if (admitted == 0 && !memory_has_room(&memory, 512))
            admitted = memory.used;
    }
    size_t peak = memory.used;
    for (void **next; chain; chain = next) {
        next = *chain;
        memory_free(&memory, chain, 512);
    }
    bool has_recovered = memory_has_room(&memory, 512);
    setrlimit(RLIMIT_AS, &limit);

    ck_assert_uint_gt(admitted, 0);
    ck_assert_uint_gt(peak, admitted + (4 << 20));
    ck_assert(has_recovered);
    memory_destroy(&memory);
}
#endif

TEST_EACH(a_buffer_is_a_queue_of_bytes, SEEDS)
{
    static char expected[1 << 20];
    char piece[3000];
    struct rng rng = {_i};
    struct memory memory;
    size_t length = 0;

    memory_init(&memory, SIZE_MAX);
    struct buffer buffer = buffer_new(&memory);
    for (int step = 0; step < 2000; step++) {
        size_t size = rng_below(&rng, sizeof piece), at = rng_below(&rng, length + 1);
        memset(piece, step, size);
        if (rng_one_in(&rng, 3 << 2 * _i)) {
            buffer_consume(&buffer, at);
            memmove(expected, expected + at, length -= at);
        } else if (length + size < sizeof expected) {
            buffer_insert(&buffer, at, (struct text){piece, size});
            memmove(expected + at + size, expected + at, length - at);
            memcpy(expected + at, piece, size);
            length += size;
        }
        require(text_equals(buffer_text(&buffer), (struct text){expected, length}));
    }
    buffer_free(&buffer);
    memory_destroy(&memory);
}

TEST(a_buffer_remembers_that_it_failed)
{
    struct memory memory;
    memory_init(&memory, SIZE_MAX);
    struct buffer buffer = buffer_new(&memory);

    buffer_add_number(&buffer, 7);
    faults_start(&memory, 0, 1);
    buffer_printf(&buffer, "%5000s", "lost");
    buffer_printf(&buffer, " %s ", "and");
    buffer_add_seconds(&buffer, SECOND / 2);
    ck_assert(buffer.failed);
    ck_assert(text_equals(buffer_text(&buffer), text_of("7 and 0.5")));

    buffer_free(&buffer);
    ck_assert(!buffer.failed);
    memory_destroy(&memory);
}
