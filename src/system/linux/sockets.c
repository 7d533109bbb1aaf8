/* The Linux side of system/sockets.h. */
#include "system/sockets.h"

#include "system/socket_option.h"

#include <ev.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>

enum { BATCH = 64 };

unsigned system_event_backends(void)
{
    return EVFLAG_AUTO;
}

int system_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool system_socket_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0;
}

int system_accept(int listener, struct sockaddr *peer, socklen_t *length)
{
    return accept4(listener, peer, length, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int system_peer_pid(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : -1;
}

bool system_has_hung_up(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0) > 0;
}

int system_hangups_open(void)
{
    return epoll_create1(EPOLL_CLOEXEC);
}

bool system_hangups_add(int set, int fd, void *owner)
{
    struct epoll_event event = {.events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = owner};
    return epoll_ctl(set, EPOLL_CTL_ADD, fd, &event) == 0;
}

void system_hangups_remove(int set, int fd)
{
    epoll_ctl(set, EPOLL_CTL_DEL, fd, NULL);
}

void system_hangups_report(int set, void (*report)(void *owner))
{
    struct epoll_event ready[BATCH];
    int count;

    do {
        count = epoll_wait(set, ready, BATCH, 0);
        for (int i = 0; i < count; i++)
            report(ready[i].data.ptr);
    } while (count == BATCH);
}

bool system_tcp_is_unanswered(int fd, unsigned milliseconds, unsigned packets)
{
    struct tcp_info info;
    socklen_t size = sizeof info;

    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           (unsigned)info.tcpi_retransmits + info.tcpi_probes >= packets &&
           info.tcpi_last_ack_recv >= milliseconds && info.tcpi_last_data_recv >= milliseconds;
}

void system_tcp_limit_stalls(int fd, int seconds)
{
    socket_option_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, seconds * 1000);
}

bool system_tcp_writable_when_sent(int fd)
{
    return socket_option_set(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 1);
}
