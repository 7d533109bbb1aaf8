#include "patrol.h"

#include "connection.h"
#include "tcp.h"

enum { CHECKS_PER_SECOND = 512 };

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct server *server = timer->data;
    struct connection *connection;

    server->service->engine->now = clock_now();
    for (int i = 0; i < CHECKS_PER_SECOND; i++) {
        if (!(connection = connection_next(server, &server->patrol.next_id)))
            return;
        if (tcp_peer_has_vanished(connection->watcher.fd))
            connection_abort(connection);
    }
}

void patrol_start(struct server *server)
{
    ev_timer_init(&server->patrol.timer, on_timer, 1, 1);
    server->patrol.timer.data = server;
    ev_timer_start(server->loop, &server->patrol.timer);
}

void patrol_stop(struct server *server)
{
    ev_timer_stop(server->loop, &server->patrol.timer);
}
