/* The parts of the running daemon, and the starting and stopping of those that serve clients. A
 * server on its own does that once. With --postgres, failover.c does it at each change of role. */
#pragma once

#include "dead_letter_log.h"
#include "net/server.h"
#include "options.h"
#include "policy_file.h"
#include "process.h"
#include "security.h"
#include "sockets.h"
#include "storage.h"
#include "web.h"

struct daemon {
    struct options options;
    struct identity identity;
    struct memory memory;
    struct service service;
    struct security security;
    struct sockets sockets;
    struct policy_file policy_file;
    struct dead_letter_log dead_letter_log;
    uint64_t max_connections;

    /* Each is NULL until it has started. */
    struct ev_loop *loop;
    struct engine *engine; /* the queue */
    struct storage *storage;
    struct server *server;
    struct web *web;

    ev_signal terminate, interrupt, drain, reload;
    bool is_stopping;
};

/* Whatever fails here has logged the cause. */

struct engine *daemon_new_engine(struct memory *memory);

/* Starts the service afresh, with new counters and a new id. */
void daemon_begin_service(struct daemon *daemon, struct engine *engine);

/* Applies the policy file to the service's engine. */
enum result daemon_load_policies(struct daemon *daemon, bool is_quiet);

/* Serves the protocol and HTTP. Of the settings, it takes only those for failover. */
bool daemon_start_serving(struct daemon *daemon, struct server_settings settings);

enum last_replies { DROP_LAST_REPLIES, SEND_LAST_REPLIES };

/* Closes every connection. The listening sockets stay open, and newcomers wait in their backlogs.
 * Also cleans up after a start that failed part of the way. */
void daemon_stop_serving(struct daemon *daemon, enum last_replies replies);

/* Logs where it listens and where the jobs are kept, and tells systemd that it is ready. */
void daemon_announce(struct daemon *daemon);
