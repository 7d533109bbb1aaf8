/* Each client sends one command at a time to any server that takes itself for the active one. A
 * job's body begins with a number that no other has. */
#include "world.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CLIENT_COUNT = 6, MAX_ID = 1 << 18, TTR_SECONDS = 4 };

/* Servers agree on the time only as well as they can read the database's clock. */
#define CLOCK_TOLERANCE (20 * MILLISECOND)

enum question { IDLE, PUT, RESERVE, PEEK, DELETE, OTHER };

struct client_model {
    struct peer peer;
    struct host *host;
    nanos acts_at, sent_at;
    enum question command;
    uint64_t subject; /* the number in a put, or the id in a delete */
    uint64_t held;
};

struct promise {
    uint64_t number; /* 0 until a reply has shown the job */
    nanos held_until, deleted_at;
    bool may_be_deleted;
};

static struct client_model clients[CLIENT_COUNT];
static struct promise *promises;
static uint64_t last_number, highest_id;

void clients_begin(void)
{
    memset(clients, 0, sizeof clients);
    promises = calloc(MAX_ID, sizeof *promises);
    last_number = highest_id = 0;
}

void clients_end(void)
{
    free(promises);
}

nanos clients_next_event(void)
{
    nanos next = NEVER;
    for (int i = 0; i < CLIENT_COUNT && world.think_time > 0; i++) {
        if (clients[i].command == IDLE)
            next = earliest(next, clients[i].acts_at);
    }
    return next;
}

/* A worker that has lost its connection comes back for its job. */
static enum question finish_job(struct client_model *client)
{
    uint64_t id = client->subject = client->held;
    client->held = promises[id].held_until = 0;

    switch (rng_below(&world.rng, 8)) {
    case 0:
        peer_say(&client->peer, "release %" PRIu64 " 1 %u", id, rng_below(&world.rng, 2));
        return OTHER;
    case 1:
        peer_say(&client->peer, "bury %" PRIu64 " 2", id);
        return OTHER;
    default:
        promises[id].may_be_deleted = true;
        peer_say(&client->peer, "delete %" PRIu64, id);
        return DELETE;
    }
}

static enum question send_command(struct client_model *client)
{
    uint32_t choice = world.only_puts ? 0 : rng_below(&world.rng, 20);
    if (client->held && world.now < client->sent_at + TTR_SECONDS * SECOND - CLOCK_TOLERANCE)
        return finish_job(client);
    client->held = 0;
    client->sent_at = world.now;

    if (choice < 7) {
        int size = 10 + (int)rng_below(&world.rng, rng_one_in(&world.rng, 50) ? 10000 : 200);
        client->subject = ++last_number;
        peer_say(&client->peer, "put %u 0 %d %d\r\n%-*" PRIu64, rng_below(&world.rng, 3),
                 TTR_SECONDS, size, size, client->subject);
        return PUT;
    }
    if (choice < 17) {
        peer_say(&client->peer, "reserve-with-timeout 0");
        return RESERVE;
    }
    if (choice < 19) { /* the newest job, which may not be committed yet */
        peer_say(&client->peer, "peek %" PRIu64, client->host->node.engine->next_id - 1);
        return PEEK;
    }
    peer_say(&client->peer, "kick 2");
    return OTHER;
}

static void act(struct client_model *client)
{
    client->acts_at = world.now + world_draw(world.think_time);
    if (!client->peer.node)
        client->host = &world.hosts[rng_below(&world.rng, HOST_COUNT)];

    struct host *host = client->host;
    struct node *node = &host->node;
    if (!host_runs(host) || !(node_is(node, CLUSTER_ACTIVE) || node_is(node, CLUSTER_HANDING_OVER)))
        return;
    node->engine->now = world.now + host->clock;
    if (!client->peer.node)
        peer_open(&client->peer, node);
    client->command = send_command(client);
    host->is_woken = true;
}

void clients_act(void)
{
    for (int i = 0; i < CLIENT_COUNT && world.think_time > 0; i++) {
        if (clients[i].command == IDLE && clients[i].acts_at <= world.now)
            act(&clients[i]);
    }
}

static void see_job(uint64_t id, uint64_t number)
{
    if (id >= MAX_ID)
        abort();
    if (promises[id].number != 0 && promises[id].number != number)
        world_violate("an id was issued twice");
    promises[id].number = number;
    highest_id = max(highest_id, id);
}

static void see_reservation(struct client_model *client, uint64_t id)
{
    struct promise *promise = &promises[id];
    nanos until = client->sent_at + TTR_SECONDS * SECOND - CLOCK_TOLERANCE;

    if (promise->deleted_at > 0 && promise->deleted_at < client->sent_at)
        world_violate("a deleted job came back");
    if (until <= world.now) /* the reply came too late to be of use */
        return;
    if (promise->held_until > world.now)
        world_violate("two workers hold one job");
    promise->held_until = until;
    client->held = id;
    if (rng_one_in(&world.rng, 30))
        client->acts_at += world_draw(TTR_SECONDS * SECOND);
}

static void hear(struct client_model *client, const char *reply)
{
    uint64_t id = strtoull(reply + strcspn(reply, " "), NULL, 10);
    bool is_reserved = strncmp(reply, "RESERVED ", 9) == 0;

    world.acknowledged++;
    if (client->command == PUT && strncmp(reply, "INSERTED ", 9) != 0)
        world_violate("a put was refused");
    else if (client->command == PUT)
        see_job(id, client->subject);
    else if (is_reserved || strncmp(reply, "FOUND ", 6) == 0)
        see_job(id, strtoull(strchr(reply, '\n'), NULL, 10));
    else if (strcmp(reply, "DELETED\r\n") == 0)
        promises[client->subject].deleted_at = world.now;
    if (is_reserved)
        see_reservation(client, id);
}

/* Half of them try another server when theirs is silent, unless that would give back a job. */
static bool gives_up(const struct client_model *client)
{
    return (client - clients) % 2 == 0 && !client->held && world.now > client->sent_at + SECOND;
}

void clients_listen(void)
{
    for (struct client_model *client = clients; client < clients + CLIENT_COUNT; client++) {
        if (client->command != IDLE && client->peer.reply_length > 0)
            hear(client, client->peer.reply);
        else if (gives_up(client))
            peer_close(&client->peer);
        if (client->peer.reply_length > 0 || !client->peer.node)
            client->command = IDLE;
    }
}

void clients_audit(const struct node *node)
{
    for (uint64_t id = 1; id <= highest_id; id++) {
        const struct promise *promise = &promises[id];
        const struct job *job = engine_find_job(node->engine, id);
        if (promise->number == 0)
            continue;
        if (!job && !promise->may_be_deleted)
            world_violate("a job was lost");
        if (job && promise->deleted_at > 0)
            world_violate("a deleted job came back");
        if (job && strtoull(job_body(job).data, NULL, 10) != promise->number)
            world_violate("an id was issued twice");
    }
}
