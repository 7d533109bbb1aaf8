/* One server's part in a cluster: the servers that share a queue in PostgreSQL. doc/failover.md has
 * the guarantees.
 *
 * All calls come from the engine's thread, and only cluster_close waits. The cluster does its work
 * inside store_turn, so call that in every turn, after `wake`, and by store_next_turn. Then look at
 * the state, and do what the role asks:
 *
 *     LOADING <-> STANDBY <-> TAKING_OVER -> PROMOTED -> ACTIVE -> HANDING_OVER
 *        ^           |                                     |           |
 *        +------- FENCED <---------------------------------+-----------+
 *
 * Trouble with the database never fails store_turn: it shows in `problem`, and ends by itself. What
 * does fail it is a damaged or too new log, a refused import, or a lack of memory. */
#pragma once

#include "wal/log.h"

enum {
    CLUSTER_KEY_SIZE = 32,
    CLUSTER_ADDRESS_SIZE = 272, /* each of these three counts the NUL */
    CLUSTER_VERSION_SIZE = 32,
    CLUSTER_PROBLEM_SIZE = 320,
    CLUSTER_MAX_SERVERS = 32, /* that are listed; there may be more */
    /* A job must fit in a row. The daemon refuses a larger --max-job-size. */
    CLUSTER_MAX_JOB_SIZE = 256 << 20,
};

enum cluster_role {
    CLUSTER_LOADING,     /* too far behind to take over; it can relay as soon as `active` is set */
    CLUSTER_STANDBY,     /* it has all but the last moments of the log */
    CLUSTER_TAKING_OVER, /* a standby still: the attempt fails if the active server is only slow */
    CLUSTER_PROMOTED,    /* call store_activate now, which does not wait */
    CLUSTER_ACTIVE,
    CLUSTER_HANDING_OVER, /* changes from before cluster_hand_over are committed, and no others */
    /* The engine is of no more use: this server was replaced, has handed over, or has found a gap.
     * Replies that the journal has released may still be sent. Then abort every session, and only
     * then call store_close. Go on with a new engine and store_load on cluster_new_log. */
    CLUSTER_FENCED,
};

struct cluster_server {
    char address[CLUSTER_ADDRESS_SIZE];
    char version[CLUSTER_VERSION_SIZE];
    enum cluster_role role; /* LOADING, STANDBY or ACTIVE */
    uint64_t lag;           /* in bytes of the log, when it last reported */
    nanos silence;          /* since then; one that is silent for 10 s is not listed */
    bool is_self;
};

/* Text from the database has no control characters, but is otherwise anybody's. */
struct cluster_state {
    enum cluster_role role;
    /* Why the database is not usable now, in words; or "". The cluster logs it too. */
    char problem[CLUSTER_PROBLEM_SIZE];

    /* Set once the database has answered, and then the next two are too. */
    bool has_key;
    unsigned char key[CLUSTER_KEY_SIZE];   /* random, and the same for all servers of the queue */
    char local_host[CLUSTER_ADDRESS_SIZE]; /* the IP address from which it reaches the database */

    /* Rises with each takeover, and when an active server writes its whole state again. */
    uint64_t epoch;
    /* The active server's peer address, which may be this one's. It is "" while there is none: at
     * first, and between a handover and the takeover. */
    char active[CLUSTER_ADDRESS_SIZE];
    bool is_draining;

    size_t server_count;
    struct cluster_server servers[CLUSTER_MAX_SERVERS]; /* by address */

    uint64_t takeovers; /* by this server */
    uint64_t reloads;
    uint64_t rollbacks; /* times that it has seen the database take back commits */
};

struct cluster_config {
    const char *url;   /* or any other connection string of libpq's; it is never logged */
    const char *queue; /* spelled like a tube */
    const char *version;
    /* A log that has not been loaded, to import if the queue is new; or NULL. The cluster takes it
     * over, even if it fails to open. Reading it holds up one turn. */
    struct log *import;
    /* Called on any thread, to ask for a turn. */
    void (*wake)(void *context);
    void *context;
    bool spins; /* it may keep the loop awake while it waits for a fast database */
};

/* Connects in the background. The strings must outlast it. Logs the cause and returns NULL if the
 * URL is malformed, or this build has no libpq. */
struct cluster *cluster_open(const struct cluster_config *config);
/* Its log must be closed. It waits a second at most. */
void cluster_close(struct cluster *cluster);

/* The log for store_load, which returns at once, with the engine still empty. There is one at a
 * time. Closing it waits for nothing, and drops what is not committed. */
struct log *cluster_new_log(struct cluster *cluster);

/* It stays at this address. */
const struct cluster_state *cluster_state(const struct cluster *cluster);
/* "loading", "standby", "taking-over", "active", "handing-over" or "fenced". */
const char *cluster_role_name(enum cluster_role role);

/* Says where the others reach this server, as HOST:PORT. Until then it is not listed and does not
 * take over. To follow the database's route, listen on `local_host` once that is known. */
void cluster_set_address(struct cluster *cluster, const char *address);

/* What the link to the active server shows. It sets how long the log must stand still before a
 * takeover, so a wrong hint costs no safety and does not unseat a server that is writing. */
enum cluster_hint {
    CLUSTER_PEER_UNKNOWN,   /* 1.5 s */
    CLUSTER_PEER_GONE,      /* 0.3 s: the link was closed or refused */
    CLUSTER_PEER_REACHABLE, /* 5 s: its process has just answered, which counts for a second */
};
/* `epoch` is the state's when the link was made. A hint about an earlier one is ignored. */
void cluster_hint(struct cluster *cluster, uint64_t epoch, enum cluster_hint hint);

/* Whether a standby has caught up: the one at `address`, or any if that is NULL. */
bool cluster_has_successor(const struct cluster *cluster, const char *address);
/* Ends the log here, if this server is ACTIVE; call it between commands. Once all is committed the
 * role is FENCED, and the standby at `address`, or any server if that is NULL, takes over at once.
 * Jobs that closing sessions give back stay reserved. Call it before stopping, even without a
 * successor, so that the next start need not wait. It lasts as long as the database is down. */
void cluster_hand_over(struct cluster *cluster, const char *address);

/* Sets `is_draining` for all servers, across takeovers and restarts, and raises `awaited` to the
 * position whose commit makes that so. False unless this server is ACTIVE and can record it. */
bool cluster_set_draining(struct cluster *cluster, bool is_draining, uint64_t *awaited);
