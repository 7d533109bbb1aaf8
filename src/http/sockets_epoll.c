/* All the sockets are behind one descriptor. */
#include "sockets.h"

#include <stdlib.h>

const unsigned HTTP_SOCKETS_FLAGS = MHD_USE_EPOLL;

struct http_sockets {
    struct MHD_Daemon *daemon;
    ev_io epoll;
};

static void on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
    *(bool *)watcher->data = true;
}

struct http_sockets *http_sockets_start(struct ev_loop *loop, struct MHD_Daemon *daemon,
                                        bool *is_due)
{
    struct http_sockets *sockets = malloc(sizeof *sockets);
    if (!sockets)
        return NULL;

    sockets->daemon = daemon;
    ev_io_init(&sockets->epoll, on_ready,
               MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EV_READ);
    sockets->epoll.data = is_due;
    ev_io_start(loop, &sockets->epoll);
    return sockets;
}

void http_sockets_stop(struct http_sockets *sockets, struct ev_loop *loop)
{
    ev_io_stop(loop, &sockets->epoll);
    free(sockets);
}

void http_sockets_run(struct http_sockets *sockets, struct ev_loop *loop)
{
    MHD_run(sockets->daemon);
}
