/* Moving blocks in memory changes nothing that can be seen. Two servers get the same commands, and
 * one of them moves all that it can after each. */
#include "../../src/engine/defrag.h"
#include "harness/dialogue.h"
#include "harness/invariants.h"
#include "support/rng.h"

enum { SEEDS = 4, STEPS = 1200, PEERS = 3, GAP_BYTES = 20000, BIG_BODY = 5000 };

static const char *const tubes[] = {"plain", "aging", "shared", "shared/a", "shared/b", "dead"};

static void make_gaps(struct memory *memory, size_t size)
{
    static void *blocks[GAP_BYTES / 8];
    for (size_t i = 0; i < GAP_BYTES / size; i++)
        blocks[i] = memory_alloc(memory, size);
    for (size_t i = 0; i < GAP_BYTES / size; i++)
        memory_free(memory, blocks[i], size);
}

/* With every slab sparse, a pass moves all that it can. */
static void start_pass(struct engine *engine)
{
    for (size_t size = 8; size <= 640; size += 8)
        make_gaps(engine->memory, size);
    make_gaps(engine->memory, job_allocation_size(BIG_BODY));
    ck_assert(defrag_start(engine, 0));
}

static const char *sometimes(struct rng *rng, const char *tag, const char *ending)
{
    return rng_one_in(rng, 3) ? test_format(" %s:n%u%s", tag, rng_below(rng, 12), ending) : "";
}

static const char *any_put(struct rng *rng)
{
    int size = rng_one_in(rng, 20) ? BIG_BODY : 2 + (int)rng_below(rng, 3) * 20;
    return test_format("put %u %u 5 %d%s%s%s%s\r\n%*u", rng_below(rng, 3), rng_below(rng, 3), size,
                       sometimes(rng, "idp", ":3"), sometimes(rng, "con", ""),
                       sometimes(rng, "grp", ""), sometimes(rng, "aft", ""), size,
                       rng_below(rng, 10));
}

static const char *any_command(struct rng *rng, const struct engine *engine)
{
    const struct job *job = engine_find_job_from(engine, rng_below(rng, engine->next_id));
    const char *tube = tubes[rng_below(rng, ROWS(tubes))];
    unsigned id = job ? (unsigned)job->id : 1;

    switch (rng_below(rng, 16)) {
    case 0:
        return test_format("use %s", tube);
    case 1:
        return test_format("watch %s\r\nreserve-with-timeout 0\r\nignore %s", tube, tube);
    case 2:
        return test_format("reserve-job %u\r\nrelease %u 1 1", id, id);
    case 3:
        return test_format("reserve-job %u\r\nbury %u 1", id, id);
    case 4:
        return test_format("annotate-job %u 4\r\nnote", id);
    case 5:
        return test_format("move-job %u %s", id, tube);
    case 6:
        return test_format("pause-tube %s 1", tube);
    case 7:
        return test_format("peek %u\r\ndescribe-job %u\r\nkick-job %u", id, id, id);
    case 8:
        return test_format("stats-tube %s\r\nlist-jobs %s ready 2\r\nlist-tubes", tube, tube);
    case 9:
    case 10:
    case 11:
        return test_format("delete %u", id);
    default:
        return any_put(rng);
    }
}

static void connect_all(struct peer *peers[PEERS])
{
    peers[0] = first_peer();
    for (int i = 1; i < PEERS; i++)
        peers[i] = another_peer(peers[0]);
    tell(peers[0], "set-policy ag* ttl 20 unique on max-attempts 2 dead-letter dead", "POLICY_SET");
    tell(peers[0], "set-policy shared lanes on", "POLICY_SET");
}

TEST_EACH(a_server_that_moves_its_blocks_answers_as_one_that_does_not, SEEDS)
{
    struct peer *still[PEERS], *moving[PEERS];
    struct rng rng = {_i};
    size_t moved = 0;

    connect_all(still);
    connect_all(moving);
    struct sim *sim = moving[0]->sim;

    for (int step = 0; step < STEPS; step++) {
        const char *command = any_command(&rng, sim->engine);
        int peer = (int)rng_below(&rng, PEERS);
        nanos pause = rng_below(&rng, 100) * MILLISECOND;

        ck_assert_str_eq(answer_to(moving[peer], "%s", command),
                         answer_to(still[peer], "%s", command));
        start_pass(sim->engine);
        sim_wait(sim, pause);
        sim_wait(still[0]->sim, pause);
        invariants_check_settled(sim);
        moved += sim->memory.moved;
    }
    ck_assert_uint_gt(moved, STEPS * 10000);
}

TEST(a_job_stays_put_while_it_is_being_sent)
{
    struct peer *peer = first_peer();
    struct engine *engine = peer->sim->engine;

    tell(peer, test_format("put 0 0 60 5000\r\n%5000d", 1), "INSERTED 1");
    const struct job *job = engine_find_job(engine, 1);

    peer->read_size = 0;
    tell(peer, "peek 1", "");
    start_pass(engine);
    sim_settle(peer->sim);
    ck_assert_ptr_eq(engine_find_job(engine, 1), job);

    peer->read_size = SIZE_MAX;
    hear_now(peer, test_format("FOUND 1 5000\r\n%5000d", 1));
    start_pass(engine);
    sim_settle(peer->sim);
    ck_assert_ptr_ne(engine_find_job(engine, 1), job);
}
