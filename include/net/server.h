/* Serves the protocol on listening sockets, and keeps the engine's time. */
#pragma once

#include "net/access.h"
#include "net/listen.h"
#include "net/tls.h"
#include "net/turn.h"
#include "net/uplink.h"
#include "protocol/service.h"

/* Descriptors that refused connections may take, beyond `max_connections`. */
enum { SERVER_MAX_LINGERING = 8 };
/* The same for links from standbys. */
enum { SERVER_MAX_LINKS = 32 };

struct server_settings {
    const struct access *access;
    struct tls *tls; /* NULL if no socket is for TLS */
    uint64_t max_connections;
    bool spins;    /* polls briefly before sleeping, while requests come that fast */
    int verbosity; /* 1 logs connections coming and going, and 2 also commands and replies */

    /* Only at a standby, which relays its clients through this. */
    struct uplink *uplink;
    /* Only at an active server: the key that standbys must have, and where they call. */
    struct tls_key *peer_key;
    int peer_socket;
};

/* Takes over the streams of the HTTP requests that standbys pass on. */
struct request_taker {
    void (*take)(void *context, struct stream *stream);
    void *context;
};

/* The sockets stay the caller's. NULL, having logged the cause, on failure. */
struct server *server_start(struct ev_loop *loop, struct service *service,
                            const struct listen_set *sockets, struct server_settings settings);

/* After the tokens have been reloaded: over the next few turns, gives each connection its token's
 * new role, or closes it if the token is gone. */
void server_review_tokens(struct server *server);

/* Without a taker, such requests are closed. */
void server_set_request_taker(struct server *server, struct request_taker taker);

/* Once the loop has ended, for a queue that goes on at another server: takes no more commands, but
 * leaves jobs reserved. It runs the loop again, for a few seconds at most, until the replies are
 * committed, and then for up to `patience` seconds until slow clients have taken them. */
void server_settle(struct server *server, double patience);

/* Once the loop has ended and the log is closed: takes no more commands, and runs the loop again,
 * for a second at most, until every client has been sent its replies. */
void server_finish(struct server *server);
/* Closes every connection. */
void server_stop(struct server *server);
