#include "tcp.h"

#include "socket_option.h"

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
    MAX_STALL_MS = 10 * 60 * 1000,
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
    struct tcp_info info;
    socklen_t size = sizeof info;

    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_retransmits + info.tcpi_probes >= MIN_UNANSWERED &&
           info.tcpi_last_ack_recv >= MAX_SILENCE_MS && info.tcpi_last_data_recv >= MAX_SILENCE_MS;
}

void tcp_limit_stalls(int fd)
{
    socket_option_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, MAX_STALL_MS);
}

bool tcp_is_draining(int fd)
{
    struct pollfd writable = {.fd = fd, .events = POLLOUT};
    return socket_option_set(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 1) && poll(&writable, 1, 0) == 0;
}
