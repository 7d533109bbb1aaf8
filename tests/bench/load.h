/* The load generator: crews of connections that follow their plans, on one thread. */
#pragma once

#include "latency.h"
#include "ledger.h"
#include "plan.h"
#include "wire.h"

struct load {
    const struct address *address;
    struct ledger ledger;
    /* Sleep while no reply is ready, as ordinary clients do, instead of polling. */
    bool sleeps;
    /* Of every command, from the sending of its batch to the reading of its reply. */
    struct latency latency;
    int epoll;
};

struct crew;

/* Keeps `address`. */
void load_init(struct load *load, const struct address *address, struct ledger ledger);

/* Connects a crew and sends its first commands. It works whenever the load runs. */
struct crew *load_hire(struct load *load, struct plan plan);
/* Closes the crew's connections and frees it. */
void load_dismiss(struct crew *crew);

/* Handles the replies that are ready; a load that sleeps waits up to a millisecond for one. */
void load_turn(struct load *load);
void load_run_for(struct load *load, double seconds);
/* Runs until the crew, whose plan has an end, has handled all its jobs. */
void load_finish(struct crew *crew);
/* Hires, finishes and dismisses. */
void load_do(struct load *load, struct plan plan);
