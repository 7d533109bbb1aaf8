/* After each run, libmicrohttpd says which sockets it waits for, and each gets a watcher. */
#include "sockets.h"

#include <stdlib.h>

const unsigned HTTP_SOCKETS_FLAGS = MHD_NO_FLAG;

struct http_sockets {
    struct MHD_Daemon *daemon;
    bool *is_due;
    int count;
    ev_io watchers[FD_SETSIZE];
};

static void on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
    *(bool *)watcher->data = true;
}

static void watch(struct http_sockets *sockets, struct ev_loop *loop)
{
    fd_set reads, writes, errors;
    MHD_socket highest = MHD_INVALID_SOCKET;

    FD_ZERO(&reads);
    FD_ZERO(&writes);
    FD_ZERO(&errors);
    MHD_get_fdset(sockets->daemon, &reads, &writes, &errors, &highest);
    for (int fd = 0; fd <= highest; fd++) {
        int events = (FD_ISSET(fd, &reads) ? EV_READ : 0) | (FD_ISSET(fd, &writes) ? EV_WRITE : 0);
        if (!events)
            continue;
        ev_io *watcher = &sockets->watchers[sockets->count++];
        ev_io_init(watcher, on_ready, fd, events);
        watcher->data = sockets->is_due;
        ev_io_start(loop, watcher);
    }
}

static void unwatch(struct http_sockets *sockets, struct ev_loop *loop)
{
    while (sockets->count > 0)
        ev_io_stop(loop, &sockets->watchers[--sockets->count]);
}

struct http_sockets *http_sockets_start(struct ev_loop *loop, struct MHD_Daemon *daemon,
                                        bool *is_due)
{
    struct http_sockets *sockets = calloc(1, sizeof *sockets);
    if (sockets) {
        sockets->daemon = daemon;
        sockets->is_due = is_due;
    }
    return sockets;
}

void http_sockets_stop(struct http_sockets *sockets, struct ev_loop *loop)
{
    unwatch(sockets, loop);
    free(sockets);
}

void http_sockets_run(struct http_sockets *sockets, struct ev_loop *loop)
{
    unwatch(sockets, loop);
    MHD_run(sockets->daemon);
    watch(sockets, loop);
}
