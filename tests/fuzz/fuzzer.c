/* A libFuzzer target: several clients of one simulated server, whose invariants are checked after
 * every step. An input is what they send. In it, a byte from EVENT_BASE up is an event instead.
 *
 * To replay a failure: build/fuzz/fuzzer build/fuzz/crash-... */
#include "../../src/engine/defrag.h"
#include "phrases.h"
#include "unit/harness/faults.h"
#include "unit/harness/invariants.h"

#include <assert.h>

enum { PEERS = 4, EVENT_BASE = 0x80, EVENT_VARIANTS = 4, BIG_BODY = 5000 };

/* Each comes in EVENT_VARIANTS variants. */
enum event {
    EVENT_SWITCH_PEER,
    EVENT_TURN,
    EVENT_WAIT,
    EVENT_STALL,
    EVENT_RECONNECT,
    EVENT_HANG_UP,
    EVENT_READ_SIZE,
    EVENT_BIG_PUT,
    EVENT_MEMORY_LIMIT,
    EVENT_FAULT,
    EVENT_JOURNAL,
    EVENT_SYNC,
    EVENT_MANY_TUBES,
    EVENT_DEFRAGMENT, /* under AddressSanitizer, that moves every block that may move */
    EVENT_COUNT,
};

struct scene {
    struct sim sim;
    struct peer *peers[PEERS];
    int current;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static void reconnect(struct scene *scene, enum role role)
{
    struct peer **peer = &scene->peers[scene->current], *next = sim_connect(&scene->sim);

    session_close(&(*peer)->session);
    if (next) {
        next->session.role = role;
        *peer = next;
    }
}

static void change_journal(struct sim *sim, int variant)
{
    if (!sim->engine->journal)
        sim_use_journal(sim);
    sim->disk_is_full = variant == 1;
    sim->journal.congested = variant == 2;
    sim->record_padding = sim->journal.congested ? 1 << 20 : 0;
}

/* More than a client watches without an index, and more than a concurrency key wakes at once. */
static void use_many_tubes(struct peer *peer, int variant)
{
    static const char *const puts[] = {"con:k", "aft:a"};

    for (int i = 0; i < 18; i++) {
        if (variant < 2)
            buffer_printf(&peer->input, "use default/%d\r\nput 0 0 1 0 %s\r\n\r\n", i,
                          puts[variant]);
        else
            buffer_printf(&peer->input, "%s default/%d\r\n", variant == 2 ? "watch" : "ignore", i);
    }
}

static void happen(struct scene *scene, enum event event, int variant)
{
    static const nanos durations[] = {MILLISECOND, SECOND / 2, SECOND, 3 * SECOND};
    static const size_t read_sizes[] = {0, 7, 3000, SIZE_MAX};
    struct sim *sim = &scene->sim;
    struct peer *peer = scene->peers[scene->current];

    switch (event) {
    case EVENT_SWITCH_PEER:
        scene->current = variant;
        break;
    case EVENT_TURN:
        for (int i = 0; i <= variant; i++)
            sim_turn(sim);
        break;
    case EVENT_WAIT:
        sim_wait(sim, sim->journal.congested ? MILLISECOND : durations[variant]);
        invariants_check_settled(sim);
        break;
    case EVENT_STALL:
        sim->engine->now += durations[variant];
        break;
    case EVENT_RECONNECT:
        reconnect(scene, variant == 0 ? ROLE_OBSERVER : ROLE_ADMIN);
        break;
    case EVENT_HANG_UP:
        session_hang_up(&peer->session);
        break;
    case EVENT_READ_SIZE:
        peer->read_size = read_sizes[variant];
        break;
    case EVENT_BIG_PUT:
        buffer_printf(&peer->input, "put 0 0 1 %d\r\n%*d\r\n", BIG_BODY, BIG_BODY, variant);
        break;
    case EVENT_MEMORY_LIMIT:
        sim->memory.limit = variant == 0 ? SIZE_MAX : sim->memory.used + (size_t)variant * 2500;
        break;
    case EVENT_FAULT:
        faults_start(&sim->memory, 1 + variant * 3 + (int)(sim->engine->next_id % 3), 1);
        break;
    case EVENT_JOURNAL:
        change_journal(sim, variant);
        break;
    case EVENT_MANY_TUBES:
        use_many_tubes(peer, variant);
        break;
    case EVENT_DEFRAGMENT:
        defrag_stop(sim->engine);
        defrag_start(sim->engine, 0);
        break;
    default:
        sim_sync(sim);
    }
}

/* Deletes every job while the engine still runs, so that a stale pointer to one, or to its tube,
 * would be used. */
static void empty_tubes(struct sim *sim)
{
    list_for_each (link, &sim->peers)
        session_close(&container_of(link, struct peer, link)->session);
    sim_settle(sim);

    struct peer *sweeper = sim_connect(sim);
    for (struct job *job; (job = engine_find_job_from(sim->engine, 0));) {
        size_t count = client_delete(sim->engine, sweeper->session.client, &(uint64_t){job->id}, 1);
        assert(count == 1);
    }
    sim_settle(sim);
    invariants_check_settled(sim);
}

/* Once nothing is in the way, all that was begun must end. */
static void finish(struct sim *sim)
{
    sim->journal.congested = false;
    list_for_each (link, &sim->peers)
        container_of(link, struct peer, link)->read_size = SIZE_MAX;
    sim_wait(sim, 10 * SECOND);
    invariants_check_settled(sim);
    sim_sync(sim);
    for (uint64_t work = 0; work != sim->engine->work; sim_sync(sim)) {
        work = sim->engine->work;
        list_for_each (link, &sim->peers)
            buffer_free(&container_of(link, struct peer, link)->input);
        sim_settle(sim);
    }
    list_for_each (link, &sim->peers)
        assert(!container_of(link, struct peer, link)->session.output);
    if (sim->engine->next_id % 2 == 0) /* or else that is left to engine_free */
        empty_tubes(sim);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct scene scene = {0};

    sim_start(&scene.sim);
    scene.sim.engine->timing = true;
    for (int i = 0; i < PEERS; i++)
        scene.peers[i] = sim_connect(&scene.sim);

    for (const uint8_t *byte = data; byte < data + size; byte++) {
        struct peer *peer = scene.peers[scene.current];
        int event = (*byte - EVENT_BASE) / EVENT_VARIANTS;
        if (*byte >= EVENT_BASE && event < EVENT_COUNT) {
            happen(&scene, event, *byte % EVENT_VARIANTS);
        } else {
            buffer_add(&peer->input, byte, 1);
            if (*byte != '\n')
                continue;
            peer_turn(peer);
        }
        invariants_check(&scene.sim);
    }
    faults_stop();
    if (size % 8 > 0) /* or else the server stops in the middle of things */
        finish(&scene.sim);
    sim_stop(&scene.sim);
    return 0;
}

static void add_phrases(struct buffer *phrases, struct rng *rng)
{
    do {
        uint32_t kinds = rng_one_in(rng, 2) ? EVENT_STALL + 1 : EVENT_COUNT;
        uint8_t event = EVENT_BASE + rng_below(rng, kinds * EVENT_VARIANTS);
        if (rng_one_in(rng, 3))
            buffer_add(phrases, &event, 1);
        else
            phrases_add_command(phrases, rng);
    } while (!rng_one_in(rng, 4));
}

/* Half of all mutations put whole commands and events between two lines. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    struct rng rng = {seed};
    struct memory memory;

    if (rng_one_in(&rng, 2))
        return LLVMFuzzerMutate(data, size, max_size);

    size_t at = rng_below(&rng, size + 1);
    while (at > 0 && data[at - 1] != '\n')
        at--;
    memory_init(&memory, SIZE_MAX);
    struct buffer mutant = buffer_new(&memory);
    buffer_add(&mutant, data, at);
    add_phrases(&mutant, &rng);
    buffer_add(&mutant, data + at, size - at);

    size = min(buffer_length(&mutant), max_size);
    memcpy(data, buffer_text(&mutant).data, size);
    buffer_free(&mutant);
    memory_destroy(&memory);
    return size;
}
