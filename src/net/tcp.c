#include "tcp.h"

#include "system/socket_option.h"
#include "system/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

enum {
    KEEPALIVE_IDLE_SECONDS = 60,
    KEEPALIVE_INTERVAL_SECONDS = 10,
    KEEPALIVE_PROBES = 6,
    MAX_SILENCE_MS =
        (KEEPALIVE_IDLE_SECONDS + KEEPALIVE_PROBES * KEEPALIVE_INTERVAL_SECONDS) * 1000,
    /* A full window is probed as rarely as every two minutes, so silence alone proves nothing. */
    MIN_UNANSWERED = 3,
    MAX_STALL_SECONDS = 10 * 60,
};

bool tcp_configure(int listener)
{
    return socket_option_set(listener, SOL_SOCKET, SO_KEEPALIVE, 1) &&
           socket_option_set(listener, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS) &&
           socket_option_set(listener, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS) &&
           socket_option_set(listener, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES) &&
           socket_option_set(listener, IPPROTO_TCP, TCP_NODELAY, 1);
}

bool tcp_peer_has_vanished(int fd)
{
    return system_tcp_is_unanswered(fd, MAX_SILENCE_MS, MIN_UNANSWERED);
}

void tcp_limit_stalls(int fd)
{
    system_tcp_limit_stalls(fd, MAX_STALL_SECONDS);
}

bool tcp_is_draining(int fd)
{
    struct pollfd writable = {.fd = fd, .events = POLLOUT};
    return system_tcp_writable_when_sent(fd) && poll(&writable, 1, 0) == 0;
}
