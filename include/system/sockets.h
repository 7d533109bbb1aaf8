/* Sockets, where systems differ.
 *
 * A call that makes a descriptor gives one that is closed on exec, or -1 with errno set. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <sys/socket.h>

/* For ev_loop_new: the backends of libev that serve many sockets here. */
unsigned system_event_backends(void);

/* These three give stream sockets that do not block. */
int system_socket(int family);
bool system_socket_pair(int ends[2]);
int system_accept(int listener, struct sockaddr *peer, socklen_t *length);

/* The process at the other end of a Unix socket, or -1. */
int system_peer_pid(int fd);

/* Whether a short write would not block now. It may be a pipe or a file too. */
static inline bool system_is_writable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 1;
}

/* Whether the peer has closed its side, even if what it sent before is still unread. */
bool system_has_hung_up(int fd);

/* A set of sockets, as a descriptor that is readable when one of them may have hung up. Closing a
 * socket also removes it. */
int system_hangups_open(void);
bool system_hangups_add(int set, int fd, void *owner);
void system_hangups_remove(int set, int fd);
/* Reports each owner once, in the order of the hang-ups. Does not wait. */
void system_hangups_report(int set, void (*report)(void *owner));

/* The rest do nothing on a Unix socket. */

/* Whether the peer has been silent this long, while that many packets in a row went unanswered.
 * Never true on a system that does not tell. */
bool system_tcp_is_unanswered(int fd, unsigned milliseconds, unsigned packets);
/* Makes the socket fail once the peer has taken nothing for this long. */
void system_tcp_limit_stalls(int fd, int seconds);
/* Makes the socket writable only once all that was written has been sent. False if it cannot. */
bool system_tcp_writable_when_sent(int fd);
