/* A server without sockets, on a clock that moves only when told to. It aborts on its own errors
 * and does not use Check, so that the fuzzer can share it. */
#pragma once

#include "protocol/session.h"

struct sim {
    struct memory memory;
    struct memory scratch; /* the simulation's own, out of reach of limits and faults */
    struct engine *engine;
    struct service service;
    struct list peers;

    /* After sim_use_journal. It stores nothing, and settles only in sim_sync. */
    struct journal journal;
    struct buffer changes; /* what it was told, as in "added 1, removed 1, " */
    bool disk_is_full;
    uint64_t record_padding; /* a change moves the journal on by one, and this much */
};

/* A connection. It lasts until sim_stop, even once its session is closed. */
struct peer {
    struct session session;
    struct sim *sim;
    struct list link;
    struct buffer input; /* sent, and not yet taken by the session */
    struct buffer heard;
    size_t read_size; /* the most that it reads at a time; 0 for a peer that has stopped reading */
};

/* The token that makes a session an admin. */
#define SIM_TOKEN "secret"

void sim_start(struct sim *sim);
/* Aborts if anything has leaked. */
void sim_stop(struct sim *sim);

void sim_use_journal(struct sim *sim);
void sim_sync(struct sim *sim);

/* NULL if memory ran out. */
struct peer *sim_connect(struct sim *sim);

/* Feeds the session once and reads its output. False if that did nothing. */
bool peer_turn(struct peer *peer);
/* A turn for each peer, and a tick. False if that did nothing. */
bool sim_turn(struct sim *sim);
/* Takes turns until nothing more can happen at this instant. */
void sim_settle(struct sim *sim);
/* Lets time pass, with every timer firing on the dot. */
void sim_wait(struct sim *sim, nanos duration);
