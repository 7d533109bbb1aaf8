/* A scratch PostgreSQL and the servers that share a queue in it. All of it ends with the test.
 *
 * Each server has a loopback address of its own, at which it reaches the database and is reached by
 * the other servers. So a firewall rule can cut off one of them. */
#pragma once

#include "e2e/http.h"
#include "support/script.h"

enum { RIG_MAX_NODES = 3 };

struct database {
    const char *directory;
    pid_t pid; /* 0 while it is not running */
};

struct node {
    struct test_server *server;
    struct site site;
    const char *host;
    int peer_port;
};

struct rig {
    const char *directory;
    int port, log; /* the database's */
    struct database database;
    int copies;
    struct node nodes[RIG_MAX_NODES];
    int node_count;
};

/* Starts only the database. */
struct rig *rig_start(void);
/* The same, with that many servers that all have these flags. The first is the active one. */
struct rig *rig_start_nodes(int count, const char *flags);

/* Starts a server, and returns once it listens. Its flags come last, and so may replace the rig's.
 */
struct node *rig_launch_node(struct rig *rig, const char *flags);
/* The same, but returns once all servers are settled. */
struct node *rig_add_node(struct rig *rig, const char *flags);
/* The same for one that reaches the database through PgBouncer, pooling by transaction. */
struct node *rig_add_pooled_node(struct rig *rig);

/* Waits until one running server is active and ready, and the others are standbys that it knows
 * of. Returns the active one. */
struct node *rig_await_settled(struct rig *rig);
/* A running server other than this one. */
struct node *rig_other(struct rig *rig, const struct node *node);

/* The end of each server's log, for a failure's message. */
const char *rig_last_lines(const struct rig *rig);

bool node_has_metric(const struct node *node, const char *sample);
void node_await_role(const struct node *node, const char *role);
void node_await_unready(const struct node *node, const char *why);

static inline struct test_client *dial_node(const struct node *node)
{
    return dial(node->server);
}

/* Returns once it takes connections on `port`. */
void database_run(struct rig *rig, struct database *database, int port);
/* SIGINT stops it cleanly, and SIGQUIT as in a crash. */
void database_stop(struct database *database, int signal);
/* A standby of the rig's database, as that is now. It is not started. */
struct database database_copy(struct rig *rig, int port);
/* Runs a statement as the superuser, and returns its output. */
const char *database_ask(const struct rig *rig, const char *sql);
