/* The POSIX side of system/sockets.h. */
#include "system/sockets.h"

#include "descriptors.h"
#include "system/socket_option.h"

#include <ev.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/select.h>
#include <sys/un.h>
#include <unistd.h>
#ifdef __FreeBSD__
#include <sys/ucred.h>
#endif

/* libev takes the first that it has. By itself it would pass over kqueue, which fails on terminals
 * and files, but the server watches only sockets, pipes and other kqueues. */
unsigned system_event_backends(void)
{
    return EVBACKEND_KQUEUE | EVBACKEND_POLL | EVBACKEND_SELECT;
}

static int finish_socket(int fd)
{
    descriptors_end(&fd, 1);
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_NONBLOCK);
    return fd;
}

int system_socket(int family)
{
    descriptors_begin();
    return finish_socket(socket(family, SOCK_STREAM, 0));
}

bool system_socket_pair(int ends[2])
{
    descriptors_begin();
    bool is_made = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0;
    descriptors_end(ends, is_made ? 2 : 0);
    for (int i = 0; is_made && i < 2; i++)
        fcntl(ends[i], F_SETFL, O_NONBLOCK);
    return is_made;
}

/* The numbers that select can take are left for libmicrohttpd, which has nothing else here. */
int system_accept(int listener, struct sockaddr *peer, socklen_t *length)
{
    descriptors_begin();
    int fd = finish_socket(accept(listener, peer, length));
    int moved = fd >= 0 && fd < FD_SETSIZE ? fcntl(fd, F_DUPFD_CLOEXEC, FD_SETSIZE) : -1;
    if (moved < 0)
        return fd;
    close(fd);
    return moved;
}

int system_peer_pid(int fd)
{
#if defined __APPLE__
    pid_t pid;
    return getsockopt(fd, SOL_LOCAL, LOCAL_PEERPID, &pid, &(socklen_t){sizeof pid}) == 0 ? pid : -1;
#elif defined __FreeBSD__
    struct xucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_LOCAL, LOCAL_PEERCRED, &peer, &size) == 0 ? peer.cr_pid : -1;
#else
    return -1;
#endif
}

/* The kernel gives up by itself, after some minutes. */
bool system_tcp_is_unanswered(int fd, unsigned milliseconds, unsigned packets)
{
    return false;
}

void system_tcp_limit_stalls(int fd, int seconds)
{
#if defined TCP_USER_TIMEOUT
    socket_option_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, seconds * 1000);
#elif defined TCP_MAXUNACKTIME
    socket_option_set(fd, IPPROTO_TCP, TCP_MAXUNACKTIME, seconds);
#elif defined PERSIST_TIMEOUT
    socket_option_set(fd, IPPROTO_TCP, PERSIST_TIMEOUT, seconds);
#endif
}

bool system_tcp_writable_when_sent(int fd)
{
#ifdef TCP_NOTSENT_LOWAT
    return socket_option_set(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 1);
#else
    /* The first call fails on a Unix socket. The second asks for a buffer that is all free. */
    return socket_option_set(fd, IPPROTO_TCP, TCP_NODELAY, 1) &&
           socket_option_set(fd, SOL_SOCKET, SO_SNDLOWAT, socket_option_get(fd, SO_SNDBUF));
#endif
}
