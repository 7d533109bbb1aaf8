/* After each run, libmicrohttpd says which sockets it waits for, and each gets a watcher. */
#include "sockets.h"

#include "http/http.h"

#include <stdlib.h>
#include <sys/select.h>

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

struct sets {
    fd_set reads, writes, errors;
    MHD_socket highest;
};

/* At its limit libmicrohttpd would accept a connection only to close it. Left in the backlog, that
 * one is served as soon as there is room. */
static void get_sets(struct MHD_Daemon *daemon, struct sets *sets)
{
    unsigned count =
        MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;
    MHD_socket listener = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_LISTEN_FD)->listen_fd;

    FD_ZERO(&sets->reads);
    FD_ZERO(&sets->writes);
    FD_ZERO(&sets->errors);
    sets->highest = MHD_INVALID_SOCKET;
    MHD_get_fdset(daemon, &sets->reads, &sets->writes, &sets->errors, &sets->highest);
    if (count >= HTTP_MAX_CONNECTIONS && listener != MHD_INVALID_SOCKET)
        FD_CLR(listener, &sets->reads);
}

static void watch(struct http_sockets *sockets, struct ev_loop *loop)
{
    struct sets sets;

    get_sets(sockets->daemon, &sets);
    for (int fd = 0; fd <= sets.highest; fd++) {
        int events =
            (FD_ISSET(fd, &sets.reads) ? EV_READ : 0) | (FD_ISSET(fd, &sets.writes) ? EV_WRITE : 0);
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
    struct sets sets;

    unwatch(sockets, loop);
    get_sets(sockets->daemon, &sets);
    if (select(sets.highest + 1, &sets.reads, &sets.writes, &sets.errors, &(struct timeval){0}) >=
        0)
        MHD_run_from_select(sockets->daemon, &sets.reads, &sets.writes, &sets.errors);
    watch(sockets, loop);
}
