/* Random clients, on the server and on the model at once. Every reply must be the same, and after
 * each step so must everything that can be seen. SEED=n runs from another seed.
 *
 * Each run leaves out a random share of the commands, policies and tags, so that the rest meet one
 * another more often than they would in an even mix. */
#include "harness/invariants.h"
#include "model/model.h"
#include "support/rng.h"
#include "support/test.h"

#include <stdlib.h>

enum { CASES = 12, RUNS_PER_CASE = 6, STEPS_PER_RUN = 300 };
enum { M = 1 }; /* in model_names, followed by m/a and m/b */

struct run {
    struct rng rng;
    struct model model;
    uint64_t commands;          /* a bit for each that is in use */
    uint32_t policy_keys, tags; /* likewise */
    uint32_t tube_count;
    bool is_about_lanes; /* it keeps to the tube m, with lanes on, and two of its lanes */
};

#define ONE_OF(rng, ...)                                                                           \
    ((uint64_t[]){__VA_ARGS__}[rng_below(rng, ROWS(((uint64_t[]){__VA_ARGS__})))])

static struct model_tube *pick_tube(struct run *run)
{
    return &run->model.tubes[run->is_about_lanes ? M + rng_below(&run->rng, 3)
                                                 : rng_below(&run->rng, run->tube_count)];
}

static uint64_t pick_policy_value(struct run *run, enum policy_key key)
{
    struct rng *rng = &run->rng;

    if (rng_one_in(rng, 3))
        return 0;
    switch (key) {
    case POLICY_BACKOFF:
    case POLICY_BACKOFF_MAX:
        return ONE_OF(rng, 301, 1103, 2707) * MILLISECOND;
    case POLICY_TTL:
        return ONE_OF(rng, 1013, 7019, 30011) * MILLISECOND;
    case POLICY_MAX_JOBS:
        return 2 + rng_below(rng, 10);
    case POLICY_DEAD_LETTER:
        return 1 + pick_tube(run)->index;
    default:
        return 1 + rng_below(rng, 3);
    }
}

static struct model_edit pick_edit(struct run *run)
{
    struct rng *rng = &run->rng;
    struct model_edit edit = {.rule = pick_tube(run)->index};

    if (rng_one_in(rng, 3))
        edit.rule = rng_one_in(rng, 3) ? M : MODEL_TUBES + (int)rng_below(rng, MODEL_PATTERNS);
    while (!edit.keys || rng_one_in(rng, 2))
        edit.keys |= run->policy_keys & 1U << rng_below(rng, POLICY_KEY_COUNT);
    for (int key = 0; key < POLICY_KEY_COUNT; key++)
        edit.policy.values[key] = pick_policy_value(run, key);
    if (run->is_about_lanes && edit.rule == M) {
        edit.keys |= 1U << POLICY_LANES;
        edit.policy.values[POLICY_LANES] = 1;
    }
    edit.policy.period = ONE_OF(rng, 1000, 1000, 430, 3100) * MILLISECOND;
    return edit;
}

/* Mostly a job that the client holds, or at least one that exists. */
static uint64_t pick_id(struct run *run, const struct model_client *client)
{
    uint64_t id = 0;
    for (int tries = (int)ONE_OF(&run->rng, 1, 20, 100); tries > 0; tries--) {
        uint64_t next = rng_below(&run->rng, run->model.last_id + 2);
        if (run->model.jobs[next].holder == client)
            return next;
        id = run->model.jobs[id].tube ? id : next;
    }
    return id;
}

static int pick_name(struct run *run, int tag)
{
    bool is_given = run->tags >> tag & 1 && rng_one_in(&run->rng, 2);
    return is_given ? 1 + (int)rng_below(&run->rng, MODEL_NAMES) : 0;
}

static struct model_past pick_past(struct run *run)
{
    struct rng *rng = &run->rng;
    struct model_past past = {.note = (char)ONE_OF(rng, 0, 'n', 'o')};

    for (int i = 0; i < JOB_COUNTER_COUNT; i++)
        past.counts[i] = ONE_OF(rng, 0, 0, 0, 1, 255, 70000);
    past.origin = rng_one_in(rng, 2) ? pick_tube(run) : NULL;
    past.failure = rng_below(rng, CAUSE_LAST_FAILURE + 1);
    past.failed_at = run->model.now - rng_below(rng, 100) * SECOND;
    past.failed_by = past.failure ? 99 : 0;
    return past;
}

static struct model_client *pick_client(struct run *run)
{
    return &run->model.clients[1 + rng_below(&run->rng, MODEL_CLIENTS - 1)];
}

static struct action pick_action(struct run *run, struct model_client *client)
{
    struct rng *rng = &run->rng;
    struct action action = {.client = client};

    /* One at a time, since an initialiser's order is the compiler's choice. */
    action.other = pick_client(run);
    action.tube = pick_tube(run);
    action.target = pick_tube(run);
    action.id = pick_id(run, client);
    action.other_id = pick_id(run, client);
    action.bound = ONE_OF(rng, 0, 1, 2, 3, 100, UINT64_MAX);
    action.priority = ONE_OF(rng, 0, 1, 1, 1, 1023, 1024, UINT32_MAX);
    action.ttr = rng_below(rng, 12);
    action.count = ONE_OF(rng, 1, 2, 3, 5, 1000);
    action.concurrency_limit = ONE_OF(rng, 1, 1, 1, 2, 3);
    action.seconds = ONE_OF(rng, 0, 0, 0, 0, 250, 1000, 2500, 6000) * MILLISECOND;
    action.state = rng_below(rng, JOB_STATE_COUNT);
    action.body = (char)('a' + rng_below(rng, 5));
    action.flag = rng_one_in(rng, 2);
    action.tags.key = pick_name(run, 0);
    action.tags.key_span = ONE_OF(rng, 0, 1500, 20000) * MILLISECOND;
    action.tags.concurrency_key = pick_name(run, 1);
    action.tags.group = pick_name(run, 2);
    action.tags.after = pick_name(run, 2);
    action.past = pick_past(run);
    for (int i = 0; i < ROWS(action.edits); i++)
        action.edits[i] = pick_edit(run);
    return action;
}

/* The commonest are never left out. */
static const struct model_command *pick_command(struct run *run)
{
    static const struct model_command *const tables[] = {
        model_client_commands, model_operator_commands, model_policy_commands,
        model_listing_commands};
    const struct model_command *picked = NULL;
    uint32_t total = 0, bit = 0;

    for (int i = 0; i < ROWS(tables); i++) {
        for (const struct model_command *command = tables[i]; command->weight; command++) {
            if ((run->commands >> bit++ & 1 || command->weight >= 8) &&
                rng_below(&run->rng, total += command->weight) < command->weight)
                picked = command;
        }
    }
    return picked;
}

/* After the server has settled: brings the model up to date, and compares the two. */
static void check(struct model *model)
{
    model_settle(model);
    for_each_client(client, model) model_compare(model, client);
    invariants_check_settled(&model->sim);
    model_report(model, &model->clients[0]);
    model_compare(model, &model->clients[0]);
}

/* Stops whenever the model or the server has something due, so an early or late timer shows. */
static void pass_time(struct model *model, nanos duration)
{
    for (nanos end = model->now + duration; model->now < end;) {
        bool is_a_tie;
        nanos event = model_next_event(model, &is_a_tie);
        nanos next = earliest(event, engine_next_tick(model->sim.engine));

        sim_wait(&model->sim, earliest(next, end) - model->now);
        model->now = earliest(next, end);
        model->is_a_tie = is_a_tie && model->now == event;
        if (model->now == next)
            check(model);
    }
}

/* One that is not waiting. If all are, one of them is made to stop. */
static struct model_client *pick_actor(struct run *run)
{
    struct model *model = &run->model;
    struct model_client *client = pick_client(run);

    for (int tries = 0; tries < 20 && client->wait.turn; tries++)
        client = pick_client(run);
    if (client->wait.turn) {
        client_stop_waiting(model->sim.engine, client->peer->session.client);
        client->wait.is_stopped = true;
        sim_settle(&model->sim);
        check(model);
    }
    return client;
}

static void start(struct run *run)
{
    struct model *model = &run->model;
    struct rng *rng = &run->rng;

    run->commands = rng_next(rng);
    run->commands |= rng_next(rng);
    run->policy_keys = (uint32_t)rng_next(rng) | 1U << POLICY_LANES;
    run->tags = (uint32_t)rng_next(rng);
    run->tube_count = ONE_OF(rng, 1, 3, 4, 4, 5, 7, MODEL_TUBES);
    run->is_about_lanes = rng_one_in(rng, 3);

    *model = (struct model){.now = CLOCK_ORIGIN, .turn = 1};
    sim_start(&model->sim);
    model->story = buffer_new(&model->sim.scratch);
    for (int i = 0; i < MODEL_TUBES; i++)
        model->tubes[i] = (struct model_tube){.name = model_names[i], .index = i};
    for_each_client(client, model)
    {
        client->expected = buffer_new(&model->sim.scratch);
        model_connect(model, client);
    }
    check(model);
}

static void run_once(struct run *run)
{
    struct model *model = &run->model;

    start(run);
    for (int step = 0; step < STEPS_PER_RUN; step++) {
        struct action action = pick_action(run, pick_actor(run));
        pick_command(run)->run(model, &action);
        check(model);
        pass_time(model, 1 + rng_below(&run->rng, rng_one_in(&run->rng, 6) ? 2 * SECOND : 100000));
    }
    for_each_client(client, model) buffer_free(&client->expected);
    buffer_free(&model->story);
    sim_stop(&model->sim);
}

TEST_EACH(the_server_does_what_the_model_does, CASES)
{
    struct run *run = test_keep(malloc(sizeof *run));
    const char *seed = getenv("SEED");

    run->rng = (struct rng){(seed ? strtoull(seed, NULL, 10) * CASES : 0) + _i};
    for (int i = 0; i < RUNS_PER_CASE; i++)
        run_once(run);
}
