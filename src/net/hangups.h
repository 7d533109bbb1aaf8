/* Tells which peers have hung up, and in what order, whether or not their sockets are being read.
 * libev cannot ask for that, so the sockets are also in a set of their own in the kernel. */
#pragma once

#include <ev.h>
#include <stdbool.h>

struct hangups {
    ev_io watcher;
    bool has_news; /* as of the loop's last wait */
};

/* False, with errno set, on failure. */
bool hangups_start(struct hangups *hangups, struct ev_loop *loop);
void hangups_stop(struct hangups *hangups, struct ev_loop *loop);

/* Closing the socket also removes it. */
bool hangups_add(struct hangups *hangups, int fd, void *owner);
void hangups_remove(struct hangups *hangups, int fd);

/* Asks the kernel now. Each socket's owner is reported once. */
void hangups_report(struct hangups *hangups, void (*report)(void *owner));
