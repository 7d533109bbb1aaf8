/* What the clients of the soak do, and the means that they share. */
#pragma once

#include "ledger.h"
#include "support/rng.h"
#include "support/test.h"

#define PICK(client, table) (table)[rng_below(&(client)->rng, ROWS(table))]
#define NO_ROOM "OUT_OF_MEMORY"

struct client {
    struct ledger *ledger;
    struct test_client *wire;
    struct rng rng;
    bool is_expendable; /* the operator may close it, so it is never sure to hold a job */
};

int roll(struct client *client, int bound);

/* A send that fails shows in `receive`, once the replies that did arrive have been entered. */
void transmit(struct client *client, const char *command);
/* Exits if the connection has ended, which must be for a good reason. */
const char *receive(struct client *client);
/* Returns whether the reply starts with `success`. Any other must be a word of `failures`. */
bool attempt(struct client *client, const char *success, const char *failures, const char *format,
             ...) PRINTF_LIKE(4);
/* `command` is "use" or "watch". Exits if there is no room, since the server then hangs up. */
void choose_tube(struct client *client, const char *command, const char *tube);
/* Sends a part of the command, and exits. */
_Noreturn void hang_up_within(struct client *client, const char *command);

/* Each does a few milliseconds' worth. */
void produce(struct client *client);
void put_workflow(struct client *client);
void flood(struct client *client);
void prepare_worker(struct client *client);
void work(struct client *client);
void operate(struct client *client);
