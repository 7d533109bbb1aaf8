/* Takes new connections, or turns them away. */
#pragma once

#include "base/clock.h"
#include "net/listen.h"

#include <ev.h>

struct server;

struct acceptor {
    ev_io listeners[LISTEN_MAX_SOCKETS];
    const struct listen_set *sockets;
    uint64_t readable; /* a bit for each listener */
    ev_timer resume;
    nanos last_complaint, last_refusal_logged;
};

void acceptor_start(struct server *server, const struct listen_set *sockets);
/* Called late in a turn, so that connections that closed in it have made room. */
void acceptor_run(struct server *server);
void acceptor_stop(struct server *server);

/* Logs why a peer is not let in; without -V, no more than one such line a second. */
void acceptor_log_refusal(struct server *server, int fd, const char *cause);
