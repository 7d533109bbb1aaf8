/* Three servers, their clients and a database, in one thread and on a simulated clock.
 *
 *   world      runs the servers, and lets time pass
 *   database   models PostgreSQL and the network to it
 *   clients    put and work on jobs, and check each reply against what was promised */
#pragma once

#include "../../../src/postgres/database.h"
#include "postgres/node.h"
#include "support/rng.h"
#include "support/test.h"

enum { HOST_COUNT = 3, SEGMENT_SIZE = 16384, ROW_SIZE = 4096, RECORDS_PER_TURN = 8 };

struct host {
    struct node node;
    struct database database;
    nanos clock; /* its own clock minus the world's */
    nanos paused_until, cut_off_until;
    nanos latency;          /* to the database, beyond the usual */
    enum cluster_hint hint; /* that it is given all the time */
    bool is_woken, was_active;

    struct call *calls[CHANNEL_COUNT];
    struct row *read_rows;
};

struct world {
    nanos now;
    struct rng rng;
    struct host hosts[HOST_COUNT];

    /* The database's condition. */
    nanos database_clock; /* minus the world's */
    nanos down_until, frozen_until;
    nanos commit_time;
    uint32_t mishap_odds; /* one call in so many goes wrong; 0 for none */
    bool has_no_fence;

    nanos think_time; /* of a client, at most; 0 while they rest */
    bool only_puts;

    /* What has happened. */
    const char *violation; /* the first broken promise, or NULL */
    uint64_t acknowledged, promotions, lost_replies, late_calls;
    char said[4096]; /* the last of what was logged */
};

extern struct world world;

/* Starts with no server running. Everything is freed by world_end. */
void world_begin(uint64_t seed);
void world_end(void);
void world_step(nanos until);
void world_run(nanos duration);
/* Returns how long it took, or NEVER after a minute. */
nanos world_run_until_active(const struct host *host);
/* The active server of the database's current epoch, or NULL. */
struct host *world_active(void);
void world_violate(const char *what);

/* Up to `limit`, but not that. */
static inline nanos world_draw(nanos limit)
{
    return rng_next(&world.rng) % limit;
}

void host_start(struct host *host);
void host_kill(struct host *host);

static inline bool host_runs(const struct host *host)
{
    return host->node.cluster && host->paused_until <= world.now;
}

void database_begin(void);
void database_end(void);
void database_attach(struct host *host);
nanos database_next_event(void);
void database_step(void);
uint64_t database_epoch(void);
uint64_t database_bytes(void);
/* Each breaks every connection. The first loses only what was never cleanly committed. */
void database_fail_over(void);
void database_go_back(void);
/* Remembers the moment to go back to. */
void database_back_up(void);

void clients_begin(void);
void clients_end(void);
nanos clients_next_event(void);
void clients_act(void);
void clients_listen(void);
/* Checks that the node has each job that was shown and not deleted, and none that was. */
void clients_audit(const struct node *node);
