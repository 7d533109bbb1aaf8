#include "base/log.h"
#include "connection.h"
#include "net/address.h"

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

void acceptor_log_refusal(struct server *server, int fd, const char *cause)
{
    nanos now = server->service->engine->now;
    char address[ADDRESS_TEXT_SIZE];

    if (server->settings.verbosity == 0 && now - server->acceptor.last_refusal_logged < SECOND)
        return;
    server->acceptor.last_refusal_logged = now;
    address_of_peer(fd, address);
    log_line("refused %s: %s", address, cause);
}

/* `reply` is NULL if the peer would make no sense of one, or is not owed one. */
static void turn_away(struct server *server, int fd, const char *reply)
{
    server->service->refused_connections++;
    if (reply)
        send(fd, reply, strlen(reply), MSG_NOSIGNAL);
    connection_close_socket(server, fd);
}

static void set_listening(struct server *server, bool listening)
{
    for (int i = 0; i < server->acceptor.sockets->count; i++)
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
    turn_set_timer(server->loop, &server->acceptor.resume, RETRY_SECONDS);
}

static bool is_full(const struct server *server)
{
    return server->connection_count >= server->settings.max_connections ||
           server->strangers.count >= STRANGERS_MAX;
}

/* False if a stranger had to make room. The newcomer then needs a turn in which to show its token,
 * before more arrivals push it out as well. */
static bool admit(struct server *server, int fd, const struct sockaddr *peer, bool is_tls)
{
    const struct access *access = server->settings.access;

    if (!access_admits(access, peer)) {
        acceptor_log_refusal(server, fd, "no --allow covers it");
        turn_away(server, fd, NULL);
        return true;
    }
    bool made_room =
        is_full(server) && strangers_close_oldest(server, "a newcomer needs its place");
    if (is_full(server)) {
        complain(server, "--max-connections is reached");
        turn_away(server, fd, is_tls ? NULL : "OUT_OF_MEMORY\r\n");
    } else if (!connection_open(server, fd, is_tls, access_role_of_peer(access, peer))) {
        complain(server, "out of memory");
        turn_away(server, fd, is_tls ? NULL : "OUT_OF_MEMORY\r\n");
    }
    return !made_room;
}

static void accept_from(struct server *server, int listener, bool is_tls)
{
    /* In a burst, handshakes that have begun finish first. The rest wait in the backlog, where
     * they take no memory of ours and their time does not run. */
    if (is_tls && !list_is_empty(&server->to_shake_hands))
        return;

    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        if (is_full(server) && !list_is_empty(&server->to_part))
            return; /* there will be room in a moment */
        struct sockaddr_storage peer;
        socklen_t length = sizeof peer;
        int fd = accept4(listener, (struct sockaddr *)&peer, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                back_off(server, errno);
            return;
        }
        if (!admit(server, fd, (struct sockaddr *)&peer, is_tls))
            return;
    }
}

void acceptor_run(struct server *server)
{
    struct acceptor *acceptor = &server->acceptor;
    for (; acceptor->readable; acceptor->readable &= acceptor->readable - 1) {
        int i = __builtin_ctzll(acceptor->readable);
        accept_from(server, acceptor->sockets->fds[i], acceptor->sockets->is_tls[i]);
    }
}

static void on_readable(struct ev_loop *loop, ev_io *listener, int events)
{
    struct acceptor *acceptor = &((struct server *)listener->data)->acceptor;
    acceptor->readable |= (uint64_t)1 << (listener - acceptor->listeners);
}

void acceptor_start(struct server *server, const struct listen_set *sockets)
{
    struct acceptor *acceptor = &server->acceptor;

    acceptor->sockets = sockets;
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
    server->acceptor.readable = 0;
}
