#include "workload.h"

#include "engine/bulk.h"

#define TEN "0123456789"
#define FIFTY TEN TEN TEN TEN TEN

struct text workload_tube(int index)
{
    static const char *const names[] = {"default", "a", "dead", FIFTY FIFTY FIFTY FIFTY};
    return text_of(names[index]);
}

struct text workload_key(int index)
{
    static const char *const names[] = {"k", "other", FIFTY FIFTY FIFTY FIFTY};
    return text_of(names[index]);
}

static uint32_t below(uint32_t bound)
{
    return rng_below(&sim.rng, bound);
}

static struct text any_tube(void)
{
    return workload_tube((int)below(WORKLOAD_TUBES));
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

static uint64_t any_job(const struct engine *engine)
{
    const struct job *first = engine_find_job_from(engine, 0);
    if (!first || below(2) == 0)
        return first ? first->id : 0;
    uint32_t span = below(2) == 0 ? engine->next_id - first->id : 20;
    const struct job *job = engine_find_job_from(engine, elapsed(1 + below(span), engine->next_id));
    return job ? job->id : first->id;
}

static uint64_t held_job(const struct client *client)
{
    struct heap_node *node = heap_top(&client->held);
    return node ? container_of(node, struct job, node)->id : 0;
}

static void put(struct machine *machine, struct client *client)
{
    uint32_t size = below(25) == 0 ? below(12000) : below(5) == 0 ? 0 : below(400);
    struct job *job = machine_new_job(machine, size);
    job->priority = any_priority();
    job->delay = any_duration();
    job->ttr = 1 + below(4);
    if (below(5) == 0)
        key_attach(machine->engine, job, tube_name(client->used),
                   workload_key((int)below(WORKLOAD_KEYS)), any_duration());
    client_put(machine->engine, client, job, &(struct put_outcome){0});
}

static void set_policy(struct engine *engine, struct client *client)
{
    struct policy_setting setting = {.key = below(POLICY_KEY_COUNT), .tube = any_tube()};
    switch (setting.key) {
    case POLICY_BACKOFF:
    case POLICY_BACKOFF_MAX:
    case POLICY_TTL:
        setting.value = any_duration();
        break;
    case POLICY_DEAD_LETTER:
    case POLICY_UNIQUE:
        setting.value = below(2);
        break;
    case POLICY_MAX_JOBS:
        setting.value = below(2) * 50;
        break;
    default:
        setting.value = below(4);
    }
    policy_set(engine, client, any_tube(), setting);
}

static void operate(struct engine *engine, struct client *client)
{
    static const enum job_state states[] = {JOB_BURIED, JOB_DELAYED, JOB_READY};
    switch (below(10)) {
    case 0:
        engine_kick(engine, client, client->used, states[below(2)], below(10));
        break;
    case 1:
        engine_move(engine, client, client->used, any_tube(), states[below(3)], below(10));
        break;
    case 2:
        engine_flush(engine, client, client->used, below(JOB_STATE_COUNT + 1));
        break;
    case 3:
        engine_pause(engine, client->used, any_duration());
        break;
    case 4:
        engine_kick_job(engine, any_job(engine));
        break;
    case 5:
    case 6:
        engine_move_job(engine, any_job(engine), any_tube());
        break;
    default:
        set_policy(engine, client);
    }
}

static void work(struct engine *engine, struct client *client)
{
    struct job *job;
    uint64_t id = held_job(client);

    if (id == 0 && below(2) == 0)
        client_reserve(engine, client, 0, &job);
    else if (id == 0 || below(6) == 0)
        client_reserve_job(engine, client, any_job(engine), &job);
    else if (below(2) == 0)
        client_delete(engine, client, id);
    else if (below(3) == 0)
        client_bury(engine, client, id, any_priority());
    else
        client_release(engine, client, id, any_priority(), any_duration());
}

void workload_command(struct machine *machine, uint32_t most_jobs)
{
    struct engine *engine = machine->engine;
    struct client **client = &machine->clients[below(MACHINE_CLIENTS)];
    const uint64_t *jobs = engine->counts.in_state;
    uint32_t choice = below(100);

    if ((*client)->is_busy)
        return;
    if (choice < 35 && jobs[JOB_READY] + jobs[JOB_DELAYED] + jobs[JOB_BURIED] < most_jobs) {
        put(machine, *client);
    } else if (choice < 42) {
        client_delete(engine, *client, any_job(engine));
    } else if (choice < 82) {
        work(engine, *client);
    } else if (choice < 92) {
        operate(engine, *client);
    } else if (choice < 98) {
        client_use(engine, *client, any_tube());
        client_watch(engine, *client, any_tube());
    } else {
        client_close(engine, *client);
        *client = client_open(engine, machine);
    }
}
