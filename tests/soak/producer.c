/* The clients that put jobs. */
#include "roles.h"

#include <stdlib.h>

static struct order invent_order(struct client *client, enum tube tube)
{
    struct order order = {.tube = tube, .state = RUNNABLE};

    order.size = 16 + roll(client, roll(client, 10) ? 300 : 6000);
    order.ttr = roll(client, 4) ? LONG_TTR : 1;
    order.priority = roll(client, PRIORITIES);
    order.delay = roll(client, 5) ? 0 : roll(client, 1000) / 1e3;
    order.concurrency_key = roll(client, 4) ? 0 : 1 + roll(client, CONCURRENCY_KEYS);
    return order;
}

static void hear_put(struct client *client, struct entry *job)
{
    const char *reply = receive(client);

    if (strcmp(reply, NO_ROOM) == 0) {
        if (!job->id)
            job->gone_at = test_now();
        client->ledger->refused++;
        return;
    }
    DEMAND(test_starts_with(reply, "INSERTED "), "a put got '%.200s'", reply);
    ledger_identify(client->ledger, job, strtol(strchr(reply, ' '), NULL, 10));
    if (job->order.tube == SCRATCH)
        job->last_flush = client->ledger->flushes_sent + 1;
}

/* Sends them all before it reads a reply. They are for one tube. */
static void put_all(struct client *client, struct entry **jobs, int count)
{
    for (int i = 0; i < count; i++) {
        const char *put = ledger_put_command(client->ledger, jobs[i]);
        if (!roll(client, 2000))
            hang_up_within(client, put);
        transmit(client, put);
    }
    for (int i = 0; i < count; i++)
        hear_put(client, jobs[i]);
}

void produce(struct client *client)
{
    struct entry *batch[16] = {0};
    enum tube tube = roll(client, TUBE_COUNT);
    int count = 1 + roll(client, ROWS(batch));

    if (tube == FAILED)
        return;
    choose_tube(client, "use", tubes[tube].name);
    for (int i = 0; i < count; i++) {
        struct order order = invent_order(client, tube);
        if (i == 0 && !roll(client, 12))
            order.size = 60000 + roll(client, MAX_BODY - 60000);
        if (!roll(client, 20))
            order.state = roll(client, 2) ? LONG_DELAYED : BURIED;
        batch[i] = ledger_add(client->ledger, order);
    }
    put_all(client, batch, count);
    /* A buried job was imported, and importing it again on this connection would add another. */
    if (tube == KEYED && batch[0] && batch[0]->id && batch[0]->order.state != BURIED)
        put_all(client, batch, 1);
    test_sleep(0.03);
}

/* A chain of groups. One in `scratch` fails when that is flushed. */
void put_workflow(struct client *client)
{
    struct order previous = {0};

    for (int stages = 2 + roll(client, 2); stages > 0; stages--) {
        enum tube tube = !previous.after && !roll(client, 5) ? SCRATCH : FLOW;
        struct order next = {.after = (long)(rng_next(&client->rng) >> 2) + 1};
        int count = 1 + roll(client, MAX_MEMBERS);

        choose_tube(client, "use", tubes[tube].name);
        for (int i = 0; i < count; i++) {
            struct order order = invent_order(client, tube);
            order.group = stages > 1 ? next.after : 0;
            order.after = previous.after;
            memcpy(order.members, previous.members, sizeof order.members);
            next.members[i] = ledger_add(client->ledger, order);
        }
        put_all(client, next.members, count);
        previous = next;
    }
    test_sleep(0.1);
}

/* It keeps to one size for a while, so that one size's slabs empty as another's fill. */
void flood(struct client *client)
{
    struct entry *batch[50];
    int size = 300 + roll(client, 6000);

    for (int round = 0; round < 20 && client->ledger->is_flooding; round++) {
        choose_tube(client, "use", tubes[SCRATCH].name);
        for (int i = 0; i < ROWS(batch); i++) {
            struct order order = invent_order(client, SCRATCH);
            order.size = size + roll(client, 100);
            batch[i] = ledger_add(client->ledger, order);
        }
        put_all(client, batch, ROWS(batch));
        test_sleep(batch[0]->id ? 0.005 : 0.05);
    }
    test_sleep(0.05);
}
