/* The memory limit, and each allocation failing in turn. */
#include "engine/policy.h"
#include "harness/dialogue.h"
#include "harness/faults.h"
#include "harness/invariants.h"

#include <limits.h>

static const int body_sizes[] = {0, 100, 5000};

TEST_EACH(at_the_limit_puts_stop_and_workers_drain, ROWS(body_sizes))
{
    struct peer *peer = first_peer();
    struct memory *memory = &peer->sim->memory;
    const char *put = test_format("put 0 0 60 %d\r\n%*s\r\n", body_sizes[_i], body_sizes[_i], "");

    memory->limit = 200000;
    for (int i = 0; i < 3000; i++)
        buffer_add_string(&peer->input, put);
    assert_contains(heard(peer), "OUT_OF_MEMORY");
    ck_assert_uint_le(memory_stored(memory), memory->limit);
    ck_assert_uint_gt(memory_stored(memory), memory->limit * 9 / 10);

    memory->limit = 1000;
    tell(another_peer(peer), "use new\r\nwatch newer", "USING new\r\nWATCHING 2");
    struct peer *worker = another_peer(peer);
    int count = (int)peer->sim->engine->total_jobs;
    reserve_many(worker, count);
    tell(worker, "release 1 0 5\r\nbury 2 0\r\nkick 1", "RELEASED\r\nBURIED\r\nKICKED 1");
    for (int id = 1; id <= count; id++)
        queue(worker, "delete %d", id);
    ck_assert(!strstr(heard(worker), "_"));
    memory->limit = 200000;
    put_many(peer, 1, 0);
}

TEST(a_policy_whose_indexes_would_not_fit_sets_none_of_its_keys)
{
    struct peer *peer = first_peer();
    put_many(peer, 20000, 0);
    peer->sim->memory.limit = peer->sim->memory.used + peer->sim->memory.promised;
    tell(peer, "set-policy default rate 5 ttl 60", "OUT_OF_MEMORY");
    tell(peer, "list-policies", "OK 7\r\n---\n[]\n");
    tell(peer, "set-policy default rate 5", "POLICY_SET");
}

TEST(puts_cannot_take_the_room_that_a_long_policy_change_has_counted_on)
{
    struct peer *admin = first_peer(), *producer = another_peer(admin);
    struct engine *engine = admin->sim->engine;

    put_many(admin, 30000, 0);
    engine->memory->limit = 16 << 20;
    queue_many_rules(admin, "set-policies merge", 2 * ENGINE_SLICE, "default ttl=60");
    while (!tube_find(engine, text_of("t0")))
        sim_turn(admin->sim);

    slip_in(producer, "use other");
    while (engine_has_room_for_put(engine, engine->default_tube, 50000))
        slip_in(producer, test_format("put 0 0 60 50000\r\n%50000s", ""));
    hear_now(admin, "POLICY_SET");
    ck_assert(memory_has_margin(engine->memory, 0));
}

TEST(the_index_of_a_tube_with_many_buried_jobs_gives_its_memory_back)
{
    struct peer *peer = first_peer();

    for (int i = 0; i < 5000; i++)
        buffer_add_string(&peer->input, "import-job 0 0 60 0 state:buried\r\n\r\n");
    heard(peer);
    put_many(peer, 100, 0);
    answer_to(peer, "set-policy default unique on\r\nflush-tube default");
    ck_assert_uint_lt(peer->sim->engine->default_tube->policy->by_body.capacity, 50);
}

TEST(many_watches_leave_room_for_a_new_worker)
{
    struct peer *probe = first_peer(), *hog = another_peer(probe);
    int count = 0;

    /* A refusal closes the connection, so the first run only finds out where that comes. */
    probe->sim->memory.limit = 1 << 20;
    while (*answer_to(probe, "watch t%d", count) == 'W')
        count++;
    ck_assert_int_gt(count, 1000);
    for (int i = 0; i < count * 9 / 10; i++)
        queue(hog, "watch t%d", i);
    ck_assert(!strstr(heard(hog), "OUT_OF_MEMORY"));
    tell(another_peer(hog), "put 0 0 60 0\r\n\r\nwatch fresh", "OUT_OF_MEMORY\r\nWATCHING 2");
}

TEST(a_client_can_watch_only_so_many_tubes)
{
    struct peer *peer = first_peer();
    for (int i = 1; i < CLIENT_MAX_WATCHES; i++)
        buffer_printf(&peer->input, "watch t%d\r\n", i);
    sim_settle(peer->sim);
    buffer_free(&peer->heard);
    tell(peer, "watch t1\r\nwatch more",
         test_format("WATCHING %d\r\nOUT_OF_MEMORY", CLIENT_MAX_WATCHES));
    tell(another_peer(peer), "stats-tube more", "NOT_FOUND");
}

TEST(an_engine_or_session_that_cannot_start_leaks_nothing)
{
    struct sim *sim = first_peer()->sim;
    struct memory memory;
    struct engine *engine = NULL;
    bool has_connected = false;

    memory_init(&memory, SIZE_MAX);
    for (int successes = 0; !engine; successes++) {
        ck_assert_uint_eq(memory.used, 0);
        faults_start(&memory, successes, INT_MAX);
        engine = engine_new(&memory, CLOCK_ORIGIN, 1);
    }
    engine_free(engine);
    memory_destroy(&memory);

    /* Enough of them for the timers and the index of connections to grow. */
    for (int i = 0; i < 70; i++, has_connected = false) {
        for (int successes = 0; !has_connected; successes++) {
            invariants_check(sim);
            faults_start(&sim->memory, successes, 1);
            has_connected = sim_connect(sim);
        }
    }
    faults_stop();
    ck_assert_uint_eq(sim->service.total_connections, 71);
}

/* The actor holds 1 in `ruled` and 4 in `default`. 2 is delayed, with a key, and 3 is buried; 5 and
 * 6 are ready, and 7 is ready and big. In the lane `m/1`, the actor holds 8, which has the
 * concurrency key that 9 waits for, and is the group that 10 waits for. 11 is a dead letter from a
 * tube that is gone. Somebody waits on `empty`, which has lanes. */
static const char world[] =
    "set-policy ruled ttl 100\r\nset-policy ruled unique on\r\n"
    "set-policy ruled backoff 1\r\nset-policy strict max-attempts 1\r\n"
    "set-policy strict dead-letter ruled\r\n"
    "use ruled\r\nput 0 0 60 1\r\na\r\nuse default\r\n"
    "put 0 50 60 1 idp:k:5\r\nb\r\nput 0 0 60 1\r\nc\r\nput 0 0 60 1\r\nd\r\n"
    "put 0 0 60 1\r\ne\r\nput 0 0 60 1\r\nf\r\nput 0 0 60 5000\r\n%5000s\r\n"
    "reserve-job 1\r\nreserve-job 3\r\nbury 3 0\r\nreserve-job 4\r\n"
    "set-policy m lanes on\r\nset-policy empty lanes on\r\nset-policy p* ttl 100 unique on\r\n"
    "use m/1\r\nput 0 0 60 1 con:c grp:g\r\ng\r\nput 0 0 60 1 con:c idp:k\r\nh\r\n"
    "put 0 0 60 1 grp:h aft:g\r\ni\r\nreserve-job 8\r\nuse default\r\n"
    "import-job 0 0 60 2 state:buried origin:past con:d idp:i:5 note:1\r\njn";

#define MANY_WATCHES                                                                               \
    "watch 1\r\nwatch 2\r\nwatch 3\r\nwatch 4\r\nwatch 5\r\nwatch 6\r\nwatch 7\r\nwatch 8\r\n"     \
    "watch 9\r\nwatch 10\r\nwatch 11\r\nwatch 12\r\nwatch 13\r\nwatch 14\r\nwatch m"

static const struct {
    const char *preparation, *command;
} attempts[] = {
    {"use new", "put 0 0 60 1\r\nx"},
    {"use new", "put 0 5 60 1 idp:j:5\r\nx"},
    {"use ruled", "put 0 0 60 1 idp:j\r\nx"},
    {"use empty", "put 0 0 60 1\r\nx"},
    {"", "use new"},
    {"", "watch new"},
    {"", "reserve"},
    {"", "reserve-job 7"},
    {"", "peek 7"},
    {"", "release 1 5 0"},
    {"move-job 5 new\r\nreserve-job 5", "release 5 5 5"},
    {"move-job 2 strict\r\nreserve-job 2", "release 2 0 0"},
    {"move-job 2 strict\r\nreserve-job 2", "quit"},
    {"", "bury 4 5"},
    {"", "delete 2"},
    {"", "kick 5"},
    {"use new\r\nput 0 9 60 0\r\n", "kick-job 12"},
    {"use new\r\nput 0 9 60 0\r\n\r\nput 0 9 60 0\r\n", "kick 5"},
    {"", "move-job 2 new"},
    {"", "move-job 2 ruled"},
    {"", "move-job 5 empty"},
    {"", "move-jobs default new buried 5"},
    {"", "move-jobs default ruled ready 5"},
    {"", "flush-tube default"},
    {"", "set-policy new dead-letter newer"},
    {"", "set-policy default ttl 100"},
    {"", "set-policy default unique on"},
    {"", "set-policy ruled ttl off"},
    {"", "list-jobs default ready 1"},
    {"", "list-connections"},
    {"", "stats"},
    {"", "help"},

    {"", "put 0 0 60 1 con:new:2 grp:new aft:h idp:new:5\r\nx"},
    {"", "put 0 5 60 1 con:c:3 grp:g\r\nx"},
    {"use ruled", "put 0 0 60 1 con:c:3 grp:new aft:g\r\nx"},
    {"use empty/1", "put 7 0 60 1 con:new\r\nx"},
    {"move-job 2 p\r\nuse p", "put 0 5 60 1\r\nb"},
    {"use p", "import-job 0 0 60 2 state:buried reserves:300 origin:o cause:timeout failed-by:x "
              "note:1 con:c:2 grp:g idp:j:5\r\nxn"},
    {"", "import-key new k 5"},
    {"", "use m/new"},
    {"", "use past/new"},
    {"set-policy n* lanes on", "use new/1"},
    {"", "watch new 5"},
    {"", "watch default 5"},
    {MANY_WATCHES, "watch new"},
    {MANY_WATCHES "\r\nwatch new", "reserve-batch 5"},
    {"", "reserve-mode weighted"},
    {"watch m\r\nreserve-mode weighted-fair", "reserve"},
    {"", "reserve-batch 5"},
    {"", "delete-batch 8 2 99"},
    {"", "release 8 5 5"},
    {"set-policy m max-attempts 1 dead-letter past", "release 8 0 0"},
    {"set-policy m* max-crashes 1 dead-letter empty/1", "quit"},
    {"set-policy m backoff 5", "quit"},
    {"", "annotate-job 5 1\r\nx"},
    {"", "annotate-job 11 2\r\nxy"},
    {"", "retry-job 11"},
    {"", "retry-jobs default buried 5"},
    {"", "retry-jobs default ready 5"},
    {"", "move-job 9 past"},
    {"", "move-job 10 empty/1"},
    {"", "move-jobs m/1 m/new ready 5"},
    {"", "kick-job 10"},
    {"use m\r\nbury 8 0", "kick 5"},
    {"", "flush-tube m/1 reserved"},
    {"", "set-policy m ttl 100 unique on dead-letter new"},
    {"", "set-policy m lanes off"},
    {"move-job 5 default/1", "set-policy default lanes on max-reserved 5"},
    {"", "set-policy * unique on rate 5 burst 5"},
    {"", "set-policies merge 33\r\nnew dead-letter=newer\nm/* ttl=100"},
    {"", "set-policies replace 11\r\nm unique=on"},
    {"", "check-policy * ttl 1"},
    {"", "check-policies replace 11\r\nm unique=on"},
    {"", "list-policies"},
    {"", "describe-job 11"},
    {"", "find-jobs default ready 1 0 1\r\ne"},
    {"", "list-lanes m 5"},
    {"", "list-groups 5"},
    {"delete 2", "scan-keys 5"},
};

static const char *snapshot(struct peer *observer)
{
    static const char *const tubes[] = {"default", "ruled", "strict", "empty",
                                        "new",     "m",     "m/1",    "p"};

    queue(observer,
          "list-tubes\r\nscan-jobs 100\r\nlist-policies\r\nlist-groups 100\r\nscan-keys 100");
    for (int i = 0; i < ROWS(tubes); i++)
        queue(observer, "stats-tube %1$s\r\nstats-policy %1$s\r\nlist-lanes %1$s 100", tubes[i]);
    for (int id = 1; id <= 13; id++)
        queue(observer, "describe-job %d", id);
    return heard(observer);
}

/* False if the command needs no more than `successes` allocations. */
static bool fail_within(int row, int successes, int failures)
{
    struct peer *actor = first_peer(), *observer = another_peer(actor);
    struct sim *sim = actor->sim;
    const char *command = attempts[row].command;

    answer_to(another_peer(actor), "watch empty\r\nignore default\r\nreserve");
    ck_assert(!strstr(answer_to(actor, world, ""), "_F"));
    answer_to(actor, "%s", attempts[row].preparation);
    const char *before = snapshot(observer);
    uint64_t jobs_before = state_counts_total(&sim->engine->counts);

    faults_start(&sim->memory, successes, failures);
    const char *reply = answer_to(actor, "%s", command);
    bool has_struck = faults_stop();
    if (actor->session.phase == PHASE_IN_TASK) { /* it may wait for memory */
        sim_wait(sim, SECOND);
        reply = heard(actor);
    }

    if (strcmp(reply, "OUT_OF_MEMORY") == 0) {
        ck_assert_msg(has_struck, "%s is always refused", command);
        ck_assert_msg(session_is_over(&actor->session) || strcmp(snapshot(observer), before) == 0,
                      "%s was refused after %d allocations, but changed something", command,
                      successes);
    }
    ck_assert_msg(!strstr(reply, "NOT_FOUND") && !strstr(reply, "BAD_FORMAT"), "%s got %s", command,
                  reply);
    ck_assert_msg(*reply || session_is_over(&actor->session), "%s got no reply", command);
    if (!test_starts_with(command, "delete") && !test_starts_with(command, "flush"))
        ck_assert_uint_ge(state_counts_total(&sim->engine->counts),
                          jobs_before + test_starts_with(reply, "INSERTED 12"));
    return has_struck;
}

/* Each simulation is checked for leaks as the test ends. */
TEST_EACH(a_refused_command_changes_nothing, ROWS(attempts))
{
    int successes = 0;
    while (fail_within(_i, successes, 1))
        fail_within(_i, successes++, INT_MAX);
    ck_assert_int_gt(successes, 0);
}

TEST(a_tube_or_task_is_refused_if_the_timers_cannot_grow)
{
    struct peer *peer = first_peer();
    const struct heap *timers = &peer->sim->engine->timers;

    while (timers->count < timers->capacity)
        another_peer(peer);
    for (int i = 0; i < 2; i++) {
        faults_start(&peer->sim->memory, 2, 1); /* after the output, and the tube or task itself */
        tell(peer, i == 0 ? "kick 1" : "use new", "OUT_OF_MEMORY");
    }
}

TEST(a_connection_that_gets_no_output_in_the_middle_of_a_body_is_closed)
{
    struct peer *peer = first_peer();
    tell(peer, "put 0 0 60 2 idp:k", "");
    faults_start(&peer->sim->memory, 0, 1);
    tell(peer, "ab", "");
    ck_assert(session_is_over(&peer->session));
}

TEST(a_policy_that_has_been_stored_waits_for_memory_to_take_effect)
{
    struct peer *peer = first_peer();
    tell(peer, "use t", "USING t");
    put_many(peer, 20, 0);
    faults_start(&peer->sim->memory, 30, 1);
    tell(peer, "set-policy t unique on", "");
    hear_after(peer, 100 * MILLISECOND, "POLICY_SET");
    tell(peer, "put 0 0 60 6\r\n000020", "INSERTED 20");
}
