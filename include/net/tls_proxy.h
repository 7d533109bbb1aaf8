/* Accepts TLS connections, and relays each through a socket pair to a plain server in the same
 * loop. That is how libmicrohttpd serves HTTPS, since it would shake hands on the loop's thread. */
#pragma once

#include "base/memory.h"
#include "net/tls.h"

#include <sys/socket.h>

/* All of it is borrowed. */
struct tls_proxy_settings {
    int listener;
    struct tls *tls;
    struct memory *memory;
    int max_connections; /* more wait in the backlog */

    /* Takes over the server's end of a new connection, and closes it if the peer is too slow with
     * its handshake or anything else. False if it has closed it already. */
    bool (*serve)(void *context, int socket, const struct sockaddr *peer, socklen_t length);
    void *context;
};

/* NULL if memory ran out. */
struct tls_proxy *tls_proxy_start(struct ev_loop *loop, struct tls_proxy_settings settings);
/* Closes every connection. */
void tls_proxy_stop(struct tls_proxy *proxy);
