/* Notices a peer hanging up on a socket that is not being read. libev cannot ask for EPOLLRDHUP, so
 * these sockets go in an epoll set of their own. */
#pragma once

#include <ev.h>
#include <stdbool.h>

struct hangups {
    ev_io watcher;
    void (*notify)(void *owner);
};

/* False, with errno set, on failure. */
bool hangups_start(struct hangups *hangups, struct ev_loop *loop, void (*notify)(void *owner));
void hangups_stop(struct hangups *hangups, struct ev_loop *loop);

/* Notifies once. Closing the socket also removes it. */
bool hangups_add(struct hangups *hangups, int fd, void *owner);
void hangups_remove(struct hangups *hangups, int fd);
