#include "base/log.h"
#include "connection.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ACCEPTS_PER_TURN = 64 };

#define RETRY_SECONDS 0.1
#define COMPLAINT_INTERVAL (60 * SECOND)

static void complain(struct server *server, const char *cause)
{
    nanos now = server->service->engine->now;
    if (now - server->acceptor.last_complaint < COMPLAINT_INTERVAL)
        return;
    server->acceptor.last_complaint = now;
    log_line("cannot take more connections: %s", cause);
}

static void turn_away(struct server *server, int fd, const char *reply, const char *cause)
{
    complain(server, cause);
    server->service->refused_connections++;
    send(fd, reply, strlen(reply), MSG_NOSIGNAL);
    connection_close_socket(server, fd);
}

static void set_listening(struct server *server, bool listening)
{
    for (int i = 0; i < server->acceptor.count; i++)
        (listening ? ev_io_start : ev_io_stop)(server->loop, &server->acceptor.listeners[i]);
}

static void on_resume(struct ev_loop *loop, ev_timer *timer, int events)
{
    set_listening(timer->data, true);
}

/* The connection stays in the backlog and the listener readable, which would spin the loop. */
static void back_off(struct server *server, int error)
{
    complain(server, strerror(error));
    set_listening(server, false);
    ev_timer_set(&server->acceptor.resume, RETRY_SECONDS, 0);
    ev_timer_start(server->loop, &server->acceptor.resume);
}

static void accept_from(struct server *server, int listener)
{
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                back_off(server, errno);
            return;
        }
        if (server->connection_count >= server->settings.max_connections)
            turn_away(server, fd, "TOO_MANY_CONNECTIONS\r\n", "--max-connections is reached");
        else if (!connection_open(server, fd))
            turn_away(server, fd, "OUT_OF_MEMORY\r\n", "out of memory");
    }
}

void acceptor_run(struct server *server)
{
    struct acceptor *acceptor = &server->acceptor;
    for (; acceptor->readable; acceptor->readable &= acceptor->readable - 1)
        accept_from(server, acceptor->listeners[__builtin_ctzll(acceptor->readable)].fd);
}

static void on_readable(struct ev_loop *loop, ev_io *listener, int events)
{
    struct acceptor *acceptor = &((struct server *)listener->data)->acceptor;
    acceptor->readable |= (uint64_t)1 << (listener - acceptor->listeners);
}

void acceptor_start(struct server *server, const struct listen_set *sockets)
{
    struct acceptor *acceptor = &server->acceptor;

    acceptor->count = sockets->count;
    for (int i = 0; i < sockets->count; i++) {
        ev_io_init(&acceptor->listeners[i], on_readable, sockets->fds[i], EV_READ);
        acceptor->listeners[i].data = server;
    }
    ev_init(&acceptor->resume, on_resume);
    acceptor->resume.data = server;
    set_listening(server, true);
}

void acceptor_stop(struct server *server)
{
    set_listening(server, false);
    ev_timer_stop(server->loop, &server->acceptor.resume);
}
