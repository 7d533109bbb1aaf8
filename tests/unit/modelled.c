/* Random clients, on the server and on the model at once. Every reply must be the same, and after
 * each step so must everything that can be seen. SEED=n runs from another seed. */
#include "harness/dialogue.h"
#include "harness/invariants.h"
#include "model/model.h"
#include "support/rng.h"

#include <ctype.h>
#include <stdlib.h>

enum { CASES = 10, STEPS_PER_CASE = 4000, STEPS_PER_RUN = 500 };

/* Client 0 only looks on. */
struct run {
    struct rng rng;
    struct sim sim;
    struct peer *peers[MODEL_CLIENTS];
    struct model model;
    struct buffer story;
};

#define ONE_OF(rng, ...)                                                                           \
    ((uint64_t[]){__VA_ARGS__}[rng_below(rng, ROWS(((uint64_t[]){__VA_ARGS__})))])

static uint64_t pick_policy_value(struct rng *rng, enum policy_key key)
{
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
    default:
        return 1 + rng_below(rng, 3);
    }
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

static struct action pick_action(struct run *run, struct model_client *client)
{
    struct rng *rng = &run->rng;
    struct action action = {.client = client};

    /* One at a time, since an initialiser's order is the compiler's choice. */
    action.tube = &run->model.tubes[rng_below(rng, MODEL_TUBES)];
    action.target = &run->model.tubes[rng_below(rng, MODEL_TUBES)];
    action.id = pick_id(run, client);
    action.bound = ONE_OF(rng, 0, 1, 2, 3, 100, UINT64_MAX);
    action.connection = run->model.clients[1 + rng_below(rng, MODEL_CLIENTS - 1)].id;
    action.priority = ONE_OF(rng, 0, 1, 1, 1023, 1024, UINT32_MAX);
    action.ttr = rng_below(rng, 12);
    action.seconds = ONE_OF(rng, 0, 0, 0, 0, 250, 1000, 2500, 6000) * MILLISECOND;
    action.state = rng_below(rng, JOB_STATE_COUNT);
    action.body = (char)('a' + rng_below(rng, 5));
    action.key = 1 + (int)rng_below(rng, MODEL_KEYS);
    action.key_span = ONE_OF(rng, 0, 1500, 20000) * MILLISECOND;
    action.policy_key = rng_below(rng, POLICY_KEY_COUNT);
    action.policy_value = pick_policy_value(rng, action.policy_key);
    return action;
}

static const struct model_command *pick_command(struct rng *rng)
{
    const struct model_command *picked = NULL;
    uint32_t total = 0;
    for (const struct model_command *command = model_commands; command->weight; command++) {
        if (rng_below(rng, total += command->weight) < command->weight)
            picked = command;
    }
    return picked;
}

static void write_argument(struct buffer *line, char letter, const struct model *model,
                           const struct action *action)
{
    const char *target = model_tube_names[model_index(model, action->target)];
    const uint64_t numbers['Z'] = {
        ['I'] = action->id,       ['N'] = action->bound, ['C'] = action->connection,
        ['P'] = action->priority, ['R'] = action->ttr,
    };

    switch (letter) {
    case 'T':
        buffer_add_string(line, model_tube_names[model_index(model, action->tube)]);
        break;
    case 'U':
        buffer_add_string(line, target);
        break;
    case 'S':
        buffer_add_seconds(line, action->seconds);
        break;
    case 'Q':
        buffer_add_text(line, job_state_name(action->state));
        break;
    case 'B':
        buffer_add(line, &action->body, 1);
        break;
    case 'K':
        buffer_printf(line, "k%d:", action->key);
        buffer_add_seconds(line, action->key_span);
        break;
    case 'V':
        buffer_printf(line, "%s ", model_policy_names[action->policy_key]);
        model_write_policy(line, action->policy_key, action->policy_value, target);
        break;
    default:
        buffer_add_number(line, numbers[(int)letter]);
    }
}

/* Up to 1000 bytes around `position`. */
static const char *excerpt(const struct buffer *buffer, size_t position)
{
    struct text text = text_after(buffer_text(buffer), position > 900 ? position - 900 : 0);
    return test_format("%.*s", text.length < 1000 ? (int)text.length : 1000, text.data);
}

static void compare(struct run *run, int client)
{
    struct buffer *got = &run->peers[client]->heard, *wanted = &run->model.clients[client].expected;
    struct text a = buffer_text(got), b = buffer_text(wanted);

    if (!text_equals(a, b)) {
        size_t same = 0;
        while (same < a.length && same < b.length && a.data[same] == b.data[same])
            same++;
        ck_abort_msg("after\n%s\nclient %d heard\n%s\ninstead of\n%s",
                     excerpt(&run->story, buffer_length(&run->story)), client, excerpt(got, same),
                     excerpt(wanted, same));
    }
    buffer_consume(got, a.length);
    buffer_consume(wanted, b.length);
}

/* The server has had its go. */
static void check(struct run *run)
{
    model_settle(&run->model);
    invariants_check_settled(&run->sim);
    if (run->model.is_undecided)
        return;
    for (int i = 1; i < MODEL_CLIENTS; i++) {
        compare(run, i);
        if (session_is_over(&run->peers[i]->session))
            run->peers[i] = sim_connect(&run->sim);
    }
    model_report(&run->model, &run->peers[0]->input, &run->model.clients[0].expected);
    sim_settle(&run->sim);
    compare(run, 0);
}

static void act(struct run *run, int client)
{
    const struct model_command *command = pick_command(&run->rng);
    struct action action = pick_action(run, &run->model.clients[client]);
    struct peer *peer = run->peers[client];

    for (const char *c = command->pattern; *c; c++) {
        if (isupper(*c))
            write_argument(&peer->input, *c, &run->model, &action);
        else
            buffer_add(&peer->input, c, 1);
    }
    buffer_add_string(&peer->input, "\r\n");
    buffer_printf(&run->story, "%d: ", client);
    buffer_add_text(&run->story, buffer_text(&peer->input));
    sim_settle(&run->sim);

    if (text_starts_with(buffer_text(&peer->heard), text_of("INSERTED ")))
        action.answered_id =
            strtoull(buffer_text(&peer->heard).data + strlen("INSERTED"), NULL, 10);
    command->apply(&run->model, &action);
    check(run);
}

/* Stops at each of the model's events, so a timer that is early or late shows. */
static void pass_time(struct run *run, nanos duration)
{
    struct model *model = &run->model;

    for (nanos end = model->now + duration; model->now < end && !model->is_undecided;) {
        bool is_a_tie = false;
        nanos event = model_next_event(model, &is_a_tie), next = earliest(event, end);
        sim_wait(&run->sim, next - model->now - 1);
        for (int i = 0; i < MODEL_CLIENTS; i++)
            compare(run, i);
        sim_wait(&run->sim, 1);

        if (next - model->now > MILLISECOND)
            buffer_printf(&run->story, "%.3f s pass\n", (double)(next - model->now) / SECOND);
        model->now = next;
        model->is_undecided |= is_a_tie && next == event;
        check(run);
    }
}

/* One that is not waiting. If all are, one of them is made to stop. */
static int pick_client(struct run *run)
{
    int client = 1 + (int)rng_below(&run->rng, MODEL_CLIENTS - 1);

    for (int i = 1; i < MODEL_CLIENTS && run->model.clients[client].wait_turn; i++)
        client = 1 + client % (MODEL_CLIENTS - 1);
    if (run->model.clients[client].wait_turn) {
        client_stop_waiting(run->sim.engine, run->peers[client]->session.client);
        run->model.clients[client].wait_deadline = run->model.now;
        sim_settle(&run->sim);
        check(run);
    }
    return client;
}

/* Returns how many steps it took before the rules left something undecided. */
static int run_once(struct run *run)
{
    int steps = 0;

    sim_start(&run->sim);
    run->story = buffer_new(&run->sim.scratch);
    run->model = (struct model){.now = run->sim.engine->now, .engine = run->sim.engine};
    for (int i = 0; i < MODEL_CLIENTS; i++) {
        run->peers[i] = sim_connect(&run->sim);
        run->model.clients[i].expected = buffer_new(&run->sim.scratch);
        model_connect(&run->model, &run->model.clients[i]);
    }

    for (; steps < STEPS_PER_RUN && !run->model.is_undecided; steps++) {
        act(run, pick_client(run));
        pass_time(run, 1 + rng_below(&run->rng, rng_one_in(&run->rng, 6) ? 2 * SECOND : 100000));
    }

    for (int i = 0; i < MODEL_CLIENTS; i++)
        buffer_free(&run->model.clients[i].expected);
    buffer_free(&run->story);
    sim_stop(&run->sim);
    return steps;
}

TEST_EACH(the_server_does_what_the_model_does, CASES)
{
    struct run *run = test_keep(malloc(sizeof *run));
    const char *seed = getenv("SEED");
    int runs = 0;

    run->rng = (struct rng){(seed ? strtoull(seed, NULL, 10) * CASES : 0) + _i};
    for (int steps = 0; steps < STEPS_PER_CASE; runs++)
        steps += run_once(run);
    ck_assert_msg(runs <= 3 * STEPS_PER_CASE / STEPS_PER_RUN, "%d runs: they end too soon", runs);
}
