#include "tcp.h"

#include "net/address.h"
#include "system/socket_option.h"
#include "system/sockets.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

/* NULL if it is not numeric. */
static struct addrinfo *parse_address(const char *address)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST}, *found;
    char host[ADDRESS_TEXT_SIZE], service[8];
    unsigned port;

    if (!address_split(address, host, &port))
        return NULL;
    bool is_bracketed = host[0] == '[';
    host[strlen(host) - is_bracketed] = '\0';
    snprintf(service, sizeof service, "%u", port);
    return getaddrinfo(host + is_bracketed, service, &hints, &found) == 0 ? found : NULL;
}

int tcp_connect(const char *address)
{
    struct addrinfo *found = parse_address(address);
    if (!found) {
        errno = EINVAL;
        return -1;
    }

    int fd = system_socket(found->ai_family);
    bool has_begun = fd >= 0 && tcp_configure(fd) &&
                     (connect(fd, found->ai_addr, found->ai_addrlen) == 0 || errno == EINPROGRESS);
    int error = errno;
    if (fd >= 0 && !has_begun)
        close(fd);
    freeaddrinfo(found);
    errno = error;
    return has_begun ? fd : -1;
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
    return system_tcp_writable_when_sent(fd) && !system_is_writable(fd);
}
