#include "world.h"

#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define HOUR (3600 * SECOND)
#define TURN_TIME (20 * MICROSECOND)

struct world world;

void log_line(const char *format, ...)
{
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    if (strlen(world.said) > sizeof world.said - 2 * sizeof line)
        memmove(world.said, world.said + sizeof line, sizeof world.said - sizeof line);
    size_t length = strlen(world.said);
    snprintf(world.said + length, sizeof world.said - length, "%.3f %s\n",
             (double)world.now / SECOND, line);
}

void world_violate(const char *what)
{
    if (!world.violation)
        world.violation = what;
}

void world_begin(uint64_t seed)
{
    world = (struct world){.now = 1, .rng = {seed}, .commit_time = 500 * MICROSECOND};
    world.database_clock = 500000 * HOUR + world_draw(HOUR);
    database_begin();
    clients_begin();
}

void world_end(void)
{
    for (int i = 0; i < HOST_COUNT; i++)
        host_kill(&world.hosts[i]);
    clients_end();
    database_end();
}

void host_start(struct host *host)
{
    char address[16];
    snprintf(address, sizeof address, "host:%d", (int)(host - world.hosts));
    *host = (struct host){.clock = CLOCK_ORIGIN + world_draw(1000 * HOUR)};
    database_attach(host);

    struct cluster_setup setup = {
        .database = &host->database,
        .version = "simulated",
        .id = rng_next(&world.rng) | 2,
        .segment_size = SEGMENT_SIZE,
        .records_per_turn = RECORDS_PER_TURN,
        .row_size = ROW_SIZE,
    };
    node_init(&host->node);
    node_start(&host->node, cluster_new(&setup), address, world.now + host->clock);
}

void host_kill(struct host *host)
{
    node_stop(&host->node);
}

struct host *world_active(void)
{
    for (struct host *host = world.hosts; host < world.hosts + HOST_COUNT; host++) {
        if (node_is(&host->node, CLUSTER_ACTIVE) && host->node.state->epoch == database_epoch())
            return host;
    }
    return NULL;
}

static nanos next_turn(const struct host *host)
{
    nanos next = node_next_turn(&host->node);
    if (!host->node.cluster || (next == NEVER && !host->is_woken))
        return NEVER;
    return latest(host->paused_until, host->is_woken ? 0 : elapsed(host->clock, next));
}

static void turn(struct host *host)
{
    struct node *node = &host->node;
    host->is_woken = false;
    cluster_hint(node->cluster, node->state->epoch, host->hint);
    node_turn(node, world.now + host->clock);
    if (node->has_failed)
        world_violate("a server has failed");

    bool is_active = node_is(node, CLUSTER_ACTIVE);
    if (is_active && !host->was_active) {
        world.promotions++;
        if (host == world_active())
            clients_audit(node);
    }
    host->was_active = is_active;
}

void world_step(nanos until)
{
    nanos next = earliest(until, earliest(database_next_event(), clients_next_event()));
    for (int i = 0; i < HOST_COUNT; i++)
        next = earliest(next, next_turn(&world.hosts[i]));
    world.now = latest(next, world.now + TURN_TIME);

    database_step();
    clients_act();
    for (int i = 0; i < HOST_COUNT; i++) {
        if (next_turn(&world.hosts[i]) <= world.now)
            turn(&world.hosts[i]);
    }
    clients_listen();
}

void world_run(nanos duration)
{
    for (nanos end = world.now + duration; world.now < end;)
        world_step(end);
}

nanos world_run_until_active(const struct host *host)
{
    for (nanos start = world.now, end = start + 60 * SECOND; world.now < end; world_step(end)) {
        if (world_active() == host)
            return world.now - start;
    }
    return NEVER;
}
