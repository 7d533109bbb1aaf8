/* Takes new connections, or turns them away. */
#pragma once

#include "pool.h"

struct acceptor {
    struct pool *pool;
    ev_io listeners[LISTEN_MAX_SOCKETS];
    const struct listen_set *sockets;
    uint64_t readable; /* a bit for each listener */
    bool is_held;      /* at a standby: newcomers wait for the active server to answer */
    bool is_tls_held;  /* those for TLS wait for the handshakes that have begun */
    ev_timer resume;
    nanos last_complaint;

    /* A ring of sockets that have been refused, and stay open for a moment. */
    int lingering[SERVER_MAX_LINGERING];
    int oldest_lingering, lingering_count;
    ev_timer linger_timer;
};

void acceptor_start(struct acceptor *acceptor, struct pool *pool, const struct listen_set *sockets);
/* Called late in a turn, so that connections that closed in it have made room. */
void acceptor_run(struct acceptor *acceptor);
void acceptor_stop(struct acceptor *acceptor);

/* Makes a connection of a stream that a standby has begun, or refuses and frees it. */
void acceptor_admit_stream(struct pool *pool, struct stream *stream);
