#include "workload.h"

#include "engine/bulk.h"
#include "engine/lanes.h"
#include "support/test.h"

#include <assert.h>

#define TEN "0123456789"
#define FIFTY TEN TEN TEN TEN TEN

/* Who gives a command. */
struct actor {
    struct machine *machine;
    struct engine *engine;
    struct client *client;
    uint32_t most_jobs;
};

static uint32_t below(uint32_t bound)
{
    return rng_below(&sim.rng, bound);
}

static struct text any_tube(void)
{
    static const char *const names[] = {"default", "a",    "a/lane",
                                        "a/other", "dead", FIFTY FIFTY FIFTY FIFTY};
    return text_of(names[below(ROWS(names))]);
}

/* For a key or a group, one time in `odds`; otherwise empty. */
static struct text maybe_name(uint32_t odds)
{
    static const char *const names[] = {"k", "other", FIFTY FIFTY FIFTY FIFTY};
    return text_of(below(odds) == 0 ? names[below(ROWS(names))] : "");
}

/* None, one that ends within a run, or one that outlasts many. */
static nanos any_duration(void)
{
    static const nanos most[] = {0, 0, 0, 3, 3, 5000};
    return below(most[below(6)] * 1000 + 1) * MILLISECOND;
}

static uint32_t any_priority(void)
{
    return below(4) > 0 ? below(3) : (uint32_t)rng_next(&sim.rng);
}

static enum job_state any_waiting_state(void)
{
    static const enum job_state states[] = {JOB_BURIED, JOB_DELAYED, JOB_READY};
    return states[below(ROWS(states))];
}

static uint64_t any_job(const struct engine *engine)
{
    const struct job *first = engine_find_job_from(engine, 0);
    if (!first || below(2) == 0)
        return first ? first->id : 0;
    uint32_t span = below(2) == 0 ? engine->next_id - first->id : 20;
    const struct job *job =
        engine_find_job_from(engine, saturating_sub(engine->next_id, 1 + below(span)));
    return job ? job->id : first->id;
}

static void delete_any(struct actor a)
{
    client_delete(a.engine, a.client, &(uint64_t){any_job(a.engine)}, 1);
}

static void invent_past(struct actor a, struct put_options *options)
{
    struct job_status *past = &options->past;

    options->is_import = true;
    options->note = maybe_name(2);
    past->state = below(2) == 0 ? JOB_BURIED : JOB_READY;
    past->counts[below(JOB_COUNTER_COUNT)] = any_priority();
    past->origin = below(2) == 0 ? any_tube() : text_of("");
    past->restarts_attempts = past->origin.length > 0;
    past->failure = below(CAUSE_LAST_FAILURE + 1);
    past->failed_at = a.engine->now - any_duration();
    past->failed_by = maybe_name(2);
    past->failed_by.length = min(past->failed_by.length, JOB_MAX_ADDRESS);
}

static void put(struct actor a)
{
    if (state_counts_total(&a.engine->counts) >= a.most_jobs) {
        delete_any(a);
        return;
    }
    uint32_t size = below(25) == 0 ? below(12000) : below(5) == 0 ? 0 : below(400);
    struct job *job = machine_new_job(a.machine, size);
    job->priority = any_priority();
    job->delay = any_duration();
    job->ttr = 1 + below(4);

    struct put_options options = {.key = maybe_name(5), .key_span = any_duration()};
    uint32_t odds = a.most_jobs % 3 == 0 ? 2 : 8; /* some runs are full of tags */
    options.tags.concurrency_key = maybe_name(odds);
    options.tags.concurrency_limit = options.tags.concurrency_key.length > 0 ? 1 + below(2) : 0;
    options.tags.group = maybe_name(odds);
    options.tags.after = maybe_name(odds);
    if (below(12) == 0)
        invent_past(a, &options);
    client_put(a.engine, a.client, job, &options, &(struct put_outcome){0});
}

static bool must_be_kept(const struct job *job)
{
    const struct tube *parent = lanes_parent(job->tube);
    return job_tag_names(job).concurrency_limit > 0 ||
           policy_of(job->tube)->values[POLICY_MAX_RESERVED] ||
           (parent && policy_of(parent)->values[POLICY_MAX_RESERVED]);
}

static void reserve(struct actor a)
{
    struct job *jobs[3];
    struct job_batch batch = {jobs, below(4) == 0 ? ROWS(jobs) : 1};

    if (client_reserve(a.engine, a.client, 0, &batch) != RESULT_OK)
        return;
    for (size_t i = 0; i < batch.count; i++)
        assert(job_is_kept(jobs[i]) || !must_be_kept(jobs[i]));
}

/* Sometimes one that was kept across the restart. */
static uint64_t any_held_job(struct actor a)
{
    struct heap_node *node = heap_top(below(6) == 0 ? &a.engine->unclaimed->held : &a.client->held);
    return node ? container_of(node, struct job, node)->id : 0;
}

static void work(struct actor a)
{
    uint64_t id = any_held_job(a);
    struct job *job;

    if (id == 0 && below(2) == 0)
        reserve(a);
    else if (id == 0 || below(6) == 0)
        client_reserve_job(a.engine, a.client, any_job(a.engine), &job);
    else if (below(8) == 0)
        client_touch(a.engine, a.client, id);
    else if (below(2) == 0)
        client_delete(a.engine, a.client, &id, 1);
    else if (below(3) == 0)
        client_bury(a.engine, a.client, id, any_priority());
    else
        client_release(a.engine, a.client, id, any_priority(), any_duration());
}

static void annotate(struct actor a)
{
    static char note[JOB_MAX_NOTE];
    memset(note, 'a' + (int)below(26), sizeof note);
    size_t length = below(below(4) == 0 ? JOB_MAX_NOTE + 1 : 20);
    client_annotate(a.engine, a.client, any_job(a.engine), (struct text){note, length});
}

static uint64_t any_policy_value(enum policy_key key)
{
    switch (key) {
    case POLICY_BACKOFF:
    case POLICY_BACKOFF_MAX:
    case POLICY_TTL:
        return any_duration();
    case POLICY_DEAD_LETTER:
    case POLICY_UNIQUE:
    case POLICY_LANES:
        return below(2);
    case POLICY_MAX_JOBS:
        return below(2) * 50;
    default:
        return below(4);
    }
}

static void set_policies(struct actor a)
{
    static const char *const patterns[] = {"*", "a*", "a/*"};
    enum policy_mode mode = below(8) == 0   ? POLICY_REPLACE
                            : below(5) == 0 ? POLICY_FILE
                                            : POLICY_MERGE;
    struct policy_change *change = policy_change_new(a.engine, mode);

    for (uint32_t line = 1, count = 1 + below(3); line <= count; line++) {
        enum policy_key key = below(POLICY_KEY_COUNT);
        struct policy_settings settings = {0};
        settings.values[key] = any_policy_value(key);
        settings.rate_period = settings.values[POLICY_RATE] ? (below(2) ? 1 : 20) * SECOND : 0;
        settings.dead_letter = settings.values[POLICY_DEAD_LETTER] ? any_tube() : text_of("");
        struct text name = below(4) == 0 ? text_of(patterns[below(ROWS(patterns))]) : any_tube();
        policy_change_add(a.engine, change, name, 1U << key, &settings, line);
    }
    policy_change_start(a.engine, change, a.client);
}

static void kick(struct actor a)
{
    engine_kick(a.engine, a.client, a.client->used, below(2) ? JOB_BURIED : JOB_DELAYED, below(10),
                true);
}

static void move(struct actor a)
{
    engine_move(a.engine, a.client, a.client->used, any_tube(), any_waiting_state(), below(10));
}

static void retry(struct actor a)
{
    engine_retry(a.engine, a.client, a.client->used, any_waiting_state(), below(10));
}

static void flush(struct actor a)
{
    engine_flush(a.engine, a.client, a.client->used,
                 below(2) ? any_waiting_state() : JOB_STATE_COUNT);
}

static void pause_tube(struct actor a)
{
    engine_pause(a.engine, a.client->used, any_duration());
}

static void kick_job(struct actor a)
{
    engine_kick_job(a.engine, any_job(a.engine));
}

static void move_job(struct actor a)
{
    engine_move_job(a.engine, any_job(a.engine), any_tube());
}

static void retry_job(struct actor a)
{
    engine_retry_job(a.engine, any_job(a.engine));
}

static void import_key(struct actor a)
{
    key_import(a.engine, any_tube(), maybe_name(1), any_duration());
}

static void change_tubes(struct actor a)
{
    client_use(a.engine, a.client, any_tube());
    client_watch(a.engine, a.client, any_tube(), 0);
}

static void reconnect(struct actor a)
{
    for (int i = 0; i < MACHINE_CLIENTS; i++) {
        if (a.machine->clients[i] == a.client) {
            client_close(a.engine, a.client);
            a.machine->clients[i] = client_open(a.engine, a.machine);
            return;
        }
    }
}

/* To add a command, add a row. */
static const struct {
    uint32_t share;
    void (*run)(struct actor actor);
} commands[] = {
    {35, put},         {7, delete_any}, {40, work},     {2, annotate},
    {3, set_policies}, {1, kick},       {1, move},      {1, retry},
    {1, flush},        {1, pause_tube}, {1, kick_job},  {2, move_job},
    {6, change_tubes}, {2, reconnect},  {1, retry_job}, {1, import_key},
};

void workload_command(struct machine *machine, uint32_t most_jobs)
{
    struct actor actor = {machine, machine->engine, machine->clients[below(MACHINE_CLIENTS)],
                          most_jobs};
    if (actor.client->is_busy || actor.client->is_waiting)
        return;

    uint32_t total = 0;
    for (size_t i = 0; i < ROWS(commands); i++)
        total += commands[i].share;
    size_t row = 0;
    for (uint32_t choice = below(total); choice >= commands[row].share; row++)
        choice -= commands[row].share;
    commands[row].run(actor);
    engine_dispatch(machine->engine);
}
