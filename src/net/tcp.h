/* What is asked of the kernel's TCP, about peers that vanish and connections that end. */
#pragma once

#include <stdbool.h>

/* Sets TCP_NODELAY and keepalive on a listener, from which its connections inherit them. */
bool tcp_configure(int listener);

/* Begins to connect to a numeric HOST:PORT, without blocking. -1, with errno set, on failure. */
int tcp_connect(const char *address);

/* These are harmless on a Unix socket, and on -1. */

/* Whether the peer has left what was sent to it unanswered for as long as keepalive allows. One
 * that merely does not read still answers. */
bool tcp_peer_has_vanished(int fd);

/* Makes the socket fail if the peer takes nothing for ten minutes, whether or not it is there. */
void tcp_limit_stalls(int fd);

/* Whether the kernel still holds bytes for the peer. From now on, the socket is writable only once
 * it holds none. */
bool tcp_is_draining(int fd);
