/* A server without a network: the real protocol, engine and store on a cluster, driven as the
 * daemon drives them. */
#pragma once

#include "postgres/cluster.h"
#include "protocol/session.h"

struct node {
    struct cluster *cluster; /* NULL while it is not running */
    const struct cluster_state *state;
    struct memory memory;
    struct engine *engine;
    struct service service;
    struct store *store;
    struct list peers;
    bool has_failed; /* store_turn has, and the daemon would have ended */
};

/* A client's connection. Start with all zero. */
struct peer {
    struct node *node; /* NULL while it is closed */
    struct list link;
    struct session session;
    char reply[4096]; /* as much as fits of what has been released since the last command */
    size_t reply_length;
};

/* Comes first, since a log to import needs the memory. */
void node_init(struct node *node);
void node_start(struct node *node, struct cluster *cluster, const char *address, nanos now);
/* As sudden as a kill, except that the database is closed. */
void node_stop(struct node *node);

/* Fires timers, turns the store, delivers replies, and does what the role asks. */
void node_turn(struct node *node, nanos now);
nanos node_next_turn(const struct node *node);

static inline bool node_is(const struct node *node, enum cluster_role role)
{
    return node->cluster && node->state->role == role;
}

/* A hash of the jobs, with all of each that a standby must agree on. */
uint64_t node_digest(const struct node *node);

/* The node must be active. It closes its peers when it is fenced. */
void peer_open(struct peer *peer, struct node *node);
void peer_close(struct peer *peer);
/* Runs commands, to which it adds the last CRLF. */
__attribute__((format(printf, 2, 3))) void peer_say(struct peer *peer, const char *format, ...);
