/* The memory limit holds in both directions, whatever has gone before: the pages in use stay within
 * their bound, and puts are taken while less than half of the limit is live. */
#include "engine/restore.h"
#include "harness/dialogue.h"
#include "harness/invariants.h"
#include "harness/require.h"
#include "support/rng.h"

#include <stdlib.h>

/* Under AddressSanitizer there are no slabs. */
#ifndef __SANITIZE_ADDRESS__

enum { MIB = 1 << 20, PROGRAM_SIZE = 9 * MIB, BATCH = 50, SEEDS = 6, ROUNDS = 12 };

/* What the jobs of one round have. */
enum feature {
    OWN_TUBE = 1 << 0,
    LANE = 1 << 1, /* with a ttl */
    KEY = 1 << 2,
    CONCURRENCY_KEY = 1 << 3,
    GROUP = 1 << 4,
    NOTE = 1 << 5,
    RETRY = 1 << 6, /* once the server is full */
    FEATURE_END = 1 << 7,
};

struct round {
    uint32_t least_size, most_size;
    unsigned features;
    uint32_t kept_one_in;
};

struct run {
    struct peer *peer;
    struct engine *engine;
    struct memory *memory;
    struct rng rng;
};

static struct run start(size_t limit, uint64_t seed)
{
    struct peer *peer = first_peer();

    peer->sim->memory.limit = limit;
    peer->sim->service.max_job_size = (uint32_t)limit / 16;
    tell(peer, "set-policy lanes lanes on ttl 1d", "POLICY_SET");
    return (struct run){peer, peer->sim->engine, &peer->sim->memory, {seed}};
}

static size_t live(const struct run *run)
{
    return run->memory->used - run->memory->buffered;
}

/* Runs what is queued, with no time to spare afterwards. Returns whether anything was refused. */
static bool run_queued(struct run *run)
{
    struct peer *peer = run->peer;
    size_t limit = run->memory->limit;

    while (buffer_length(&peer->input) > 0 || peer->session.output) {
        require(sim_turn(peer->sim));
        require(PROGRAM_SIZE + memory_resident(run->memory) <= limit + limit / 4 + 16 * MIB);
    }
    struct text text = buffer_text(&peer->heard);
    buffer_consume(&peer->heard, text.length);
    require(!memmem(text.data, text.length, "BAD_FORMAT", strlen("BAD_FORMAT")));
    return memmem(text.data, text.length, "OUT_OF_MEMORY", strlen("OUT_OF_MEMORY"));
}

static void queue_put(struct run *run, uint32_t size, unsigned features, uint64_t id)
{
    struct buffer *input = &run->peer->input;
    unsigned long name = id;

    if (features & (OWN_TUBE | LANE))
        buffer_printf(input, "use %s%lu\r\n", features & LANE ? "lanes/" : "",
                      features & OWN_TUBE ? name : 0);
    buffer_printf(input, "put 0 0 60 %u", size);
    if (features & KEY)
        buffer_printf(input, " idp:k%lu:%lu", name, 1 + name % 200);
    if (features & CONCURRENCY_KEY)
        buffer_printf(input, " con:c%lu", name);
    if (features & GROUP)
        buffer_printf(input, " grp:g%lu", name);
    buffer_add_string(input, "\r\n");
    buffer_commit(input, (char *)memset(buffer_reserve(input, size), 'x', size) + size);
    buffer_add_string(input, "\r\n");
    if (features & NOTE)
        buffer_printf(input, "annotate-job %lu 100\r\n%100s\r\n", name, "");
}

static void fill(struct run *run, struct round round)
{
    tell(run->peer, "use default", "USING default");
    do {
        for (int i = 0; i < (round.most_size > 1000 ? 1 : BATCH); i++) {
            uint32_t extra = rng_below(&run->rng, round.most_size - round.least_size + 1);
            queue_put(run, round.least_size + extra, round.features, run->engine->next_id + i);
        }
    } while (!run_queued(run));
    ck_assert_msg(live(run) >= run->memory->limit / 2, "refused with %zu live, and %zu in gaps",
                  live(run), memory_gaps(run->memory));
}

/* Deletes or retries the jobs from `first` on, except one in `skipped_one_in` (0 for none). */
static void for_jobs(struct run *run, uint64_t first, uint32_t skipped_one_in, bool deletes)
{
    int count = 0;
    for (const struct job *job; (job = engine_find_job_from(run->engine, first));) {
        unsigned long id = job->id;
        first = id + 1;
        if (skipped_one_in > 0 && rng_one_in(&run->rng, skipped_one_in))
            continue;
        if (deletes)
            buffer_printf(&run->peer->input, "delete %lu\r\n", id);
        else
            buffer_printf(&run->peer->input, "reserve-job %lu\r\nrelease %lu 0 999\r\n", id, id);
        if (++count % 1000 == 0)
            run_queued(run);
    }
    run_queued(run);
}

static void play(struct run *run, struct round round)
{
    uint64_t first = run->engine->next_id;

    fill(run, round);
    if (round.features & RETRY)
        for_jobs(run, first, 0, false);
    for_jobs(run, first, round.kept_one_in, true);
    if (round.features & KEY)
        sim_wait(run->peer->sim, 199 * SECOND);
    while (live(run) > run->memory->limit / 5 * 2 && engine_find_job_from(run->engine, 0))
        for_jobs(run, 0, 2, true);
    ck_assert(service_has_memory(&run->peer->sim->service));
}

static const struct round first_rounds[] = {
    {200, 200, 0, 200},
    {200, 200, RETRY, 3},
    {1, 1, RETRY, 50},
    {1, 1, OWN_TUBE, 50},
    {1, 1, OWN_TUBE | LANE, 10},
    {1, 1, KEY, 200},
    {1, 1, CONCURRENCY_KEY | GROUP | NOTE, 20},
    {1, 30000, 0, 3},
};

TEST_EACH(a_few_survivors_keep_no_puts_out, ROWS(first_rounds))
{
    struct run run = start(24 * MIB, _i);

    play(&run, first_rounds[_i]);
    fill(&run, (struct round){.least_size = 60000, .most_size = 60000});
    /* Stricter than the documented bound, so that a kind of block which never moves is noticed. */
    sim_settle(run.peer->sim);
    ck_assert_uint_le(memory_gaps(run.memory), memory_gap_allowance(run.memory));
}

TEST_EACH(the_limit_holds_both_ways_over_any_history, SEEDS)
{
    static const uint32_t odds[] = {2, 3, 10, 200};
    const char *seed = getenv("SEED");
    struct run run =
        start((size_t)(MIB / 2) << _i, (seed ? strtoull(seed, NULL, 10) * SEEDS : 0) + _i);

    for (int i = 0; i < ROUNDS; i++) {
        uint32_t size = run.peer->sim->service.max_job_size >> rng_below(&run.rng, 16);
        struct round round = {.most_size = size};
        round.least_size = rng_one_in(&run.rng, 2) ? size : 0;
        round.features = rng_below(&run.rng, FEATURE_END);
        round.features &= rng_below(&run.rng, FEATURE_END); /* each has one chance in four */
        round.kept_one_in = odds[rng_below(&run.rng, ROWS(odds))];
        play(&run, round);
    }
}

TEST(readiness_and_the_memory_used_agree_with_a_put_of_the_largest_size)
{
    struct run run = start(8 * MIB, 0);
    struct service *service = &run.peer->sim->service;
    int refusals = 0;

    for (int step = 0; step < 400; step++) {
        bool is_ready = service_has_memory(service);
        long room = 8 * MIB - number_in(answer_to(run.peer, "stats"), "memory-used");
        uint64_t id = run.engine->next_id;

        queue_put(&run, service->max_job_size, 0, id);
        bool is_refused = run_queued(&run);
        ck_assert(is_refused != is_ready);
        ck_assert(is_refused == (room < (long)service->max_job_size + ENGINE_HEADROOM));
        refusals += is_refused;

        queue(run.peer, "delete %lu", (unsigned long)id);
        queue_put(&run, rng_below(&run.rng, 60000), 0, id);
        run_queued(&run);
    }
    ck_assert_int_gt(refusals, 0);
}

TEST(nothing_moves_while_jobs_leave_in_order)
{
    struct run run = start(16 * MIB, 0);

    fill(&run, (struct round){.least_size = 200, .most_size = 200});
    for_jobs(&run, 0, 0, true);
    ck_assert_uint_eq(run.engine->defrag.visits, 0);
}

TEST(a_passive_engine_closes_its_gaps_too)
{
    struct run run = start(16 * MIB, 0);
    struct engine *engine = run.engine;

    fill(&run, (struct round){.least_size = 200, .most_size = 200});
    engine->is_passive = true;
    for (uint64_t id = 1; id < engine->next_id; id++) {
        if (id % 200 > 0)
            restore_deletion(engine, id);
    }
    ck_assert_uint_gt(memory_gaps(run.memory), 8 * MIB);
    sim_settle(run.peer->sim);
    ck_assert_uint_lt(memory_gaps(run.memory), 2 * MIB);
    engine->is_passive = false;
}

#endif
