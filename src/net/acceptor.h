/* Takes new connections, or turns them away. */
#pragma once

#include "base/clock.h"
#include "net/listen.h"

#include <ev.h>

struct server;

struct acceptor {
    ev_io listeners[LISTEN_MAX_SOCKETS];
    int count;
    uint64_t readable; /* a bit for each listener */
    ev_timer resume;
    nanos last_complaint;
};

void acceptor_start(struct server *server, const struct listen_set *sockets);
/* Called late in a turn, so that connections that closed in it have made room. */
void acceptor_run(struct server *server);
void acceptor_stop(struct server *server);
