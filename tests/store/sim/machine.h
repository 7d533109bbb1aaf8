/* A server without a network: a real engine and store, on the simulator's disk and its own clock.
 */
#pragma once

#include "engine/restore.h"
#include "sim.h"
#include "store/store.h"
#include "wal/wal.h"

enum { MACHINE_CLIENTS = 3 };

struct machine {
    struct wal_config config; /* may be changed between starts */
    nanos wall;               /* may be changed at any time */

    /* While it runs. */
    struct engine *engine;
    struct store *store;
    struct log *log;
    struct journal *journal; /* the store's */
    struct client *clients[MACHINE_CLIENTS];
    nanos wall_offset; /* the log's clock minus the engine's */
    bool is_woken, has_failed;

    /* Called after each turn that the store survives, if set. */
    void (*after_turn)(struct machine *machine);
};

struct machine machine_new(nanos sync_interval, uint64_t file_size);

/* Empties what the simulator has logged. False if the store refuses or fails. */
bool machine_start(struct machine *machine);
/* False unless it stopped cleanly. */
bool machine_stop(struct machine *machine);
void machine_kill(struct machine *machine);

void machine_pass_time(struct machine *machine, nanos duration);
/* One turn of the loop. */
void machine_turn(struct machine *machine);
/* Lets `duration` go by with no clients and a prompt disk. As in a server, there is a turn only
 * when something asks for one. */
void machine_idle(struct machine *machine, nanos duration);

/* Puts a job whose body depends only on its id and size. Returns the id, or 0 if it is refused. */
uint64_t machine_put(struct machine *machine, uint32_t size);
/* A job like that, for the caller to finish and put. */
struct job *machine_new_job(struct machine *machine, uint32_t size);
/* Whether there is such a job, with its body unharmed. */
bool machine_has_job(const struct machine *machine, uint64_t id);
