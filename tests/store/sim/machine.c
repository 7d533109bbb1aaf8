#include "machine.h"

#include <assert.h>

/* A store that never comes to rest is a bug. */
enum { MOST_IDLE_TURNS = 100000 };

/* Shared by one engine after another, which saves mapping it each time. */
static struct memory memory;

static void wake(void *context)
{
    ((struct machine *)context)->is_woken = true;
}

static nanos wall_offset(void *context)
{
    const struct machine *machine = context;
    return machine->wall - machine->engine->now;
}

static void reserve_ended(void *owner, enum result result, struct job_batch batch)
{
}

static void task_ended(void *owner, enum result result, uint64_t count)
{
}

static void policy_ended(void *owner, enum result result, const struct policy_change *change)
{
}

static void describe(void *owner, char address[JOB_MAX_ADDRESS + 1])
{
    strcpy(address, "192.0.2.1:4000");
}

struct machine machine_new(nanos sync_interval, uint64_t file_size)
{
    return (struct machine){
        .config = {.directory = "DIR", .sync_interval = sync_interval, .segment_size = file_size},
        .wall = 1800000000 * SECOND,
    };
}

static void free_engine(struct machine *machine)
{
    engine_free(machine->engine);
    assert(memory.used == 0);
    machine->engine = NULL;
}

bool machine_start(struct machine *machine)
{
    static const struct engine_events events = {reserve_ended, task_ended, policy_ended, describe};
    nanos now = CLOCK_ORIGIN + rng_next(&sim.rng) % (1000 * SECOND);

    sim.said[0] = '\0';
    sim.is_stopped = false;
    if (memory.limit == 0)
        memory_init(&memory, SIZE_MAX);
    machine->engine = engine_new(&memory, now, rng_next(&sim.rng));
    machine->engine->events = &events;
    machine->has_failed = false;
    machine->config.memory = &memory;
    machine->config.seed = machine->engine->seed;
    machine->config.wall_offset = wall_offset;
    machine->config.wake = wake;
    machine->config.context = machine;

    machine->log = wal_open(&machine->config);
    machine->store = store_load(machine->engine, machine->log);
    if (!machine->store || !store_activate(machine->store)) {
        if (machine->store)
            store_close(machine->store);
        free_engine(machine);
        return false;
    }
    machine->wall_offset = machine->log->clock_offset;
    machine->journal = machine->engine->journal;
    for (int i = 0; i < MACHINE_CLIENTS; i++)
        machine->clients[i] = client_open(machine->engine, machine);
    return true;
}

bool machine_stop(struct machine *machine)
{
    sim.meanwhile = NULL;
    bool closed = store_close(machine->store);
    for (int i = 0; i < MACHINE_CLIENTS; i++)
        client_close(machine->engine, machine->clients[i]);
    free_engine(machine);
    return closed;
}

void machine_kill(struct machine *machine)
{
    sim.is_stopped = true;
    sim.stop_at = 0;
    machine_stop(machine);
}

void machine_pass_time(struct machine *machine, nanos duration)
{
    machine->wall += duration;
    if (machine->engine)
        machine->engine->now += duration;
}

void machine_turn(struct machine *machine)
{
    if (machine->has_failed)
        return;
    machine->is_woken = false;
    engine_tick(machine->engine);
    machine->has_failed = !store_turn(machine->store);
    if (!machine->has_failed && machine->after_turn)
        machine->after_turn(machine);
}

void machine_idle(struct machine *machine, nanos duration)
{
    nanos end = machine->engine->now + duration;
    machine_turn(machine);

    for (int turns = 0; !machine->has_failed; turns++) {
        assert(turns < MOST_IDLE_TURNS);
        while (sim_run_thread())
            continue;
        nanos next = earliest(engine_next_tick(machine->engine), store_next_turn(machine->store));
        if (!machine->is_woken) {
            machine_pass_time(machine, elapsed(machine->engine->now, earliest(next, end)));
            if (next > end)
                return;
        }
        machine_turn(machine);
    }
}

static char body_byte(uint64_t id, uint32_t offset)
{
    return (char)(id * 37 + offset * (id % 5));
}

struct job *machine_new_job(struct machine *machine, uint32_t size)
{
    struct job *job = job_new(machine->engine, size);
    job->ttr = 60;
    for (uint32_t i = 0; i < size; i++)
        job->body[i] = body_byte(machine->engine->next_id, i);
    return job;
}

uint64_t machine_put(struct machine *machine, uint32_t size)
{
    struct put_outcome outcome;
    enum result result = client_put(machine->engine, machine->clients[0],
                                    machine_new_job(machine, size), NULL, &outcome);
    return result == RESULT_OK ? outcome.id : 0;
}

bool machine_has_job(const struct machine *machine, uint64_t id)
{
    const struct job *job = engine_find_job(machine->engine, id);
    for (uint32_t i = 0; job && i < job->size; i++) {
        if (job->body[i] != body_byte(id, i))
            return false;
    }
    return job;
}
