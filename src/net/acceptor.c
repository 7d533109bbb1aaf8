#include "acceptor.h"

#include "login.h"
#include "pressure.h"
#include "system/sockets.h"
#include "uplink_turn.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    ACCEPTS_PER_TURN = 64,
    /* Enough to keep the TLS thread busy. Further clients wait in the backlog, where they take no
     * memory of ours and their time does not run. */
    MAX_QUEUED_HANDSHAKES = 16,
};

#define RETRY_SECONDS 0.1
#define LINGER_SECONDS 1.0
#define COMPLAINT_INTERVAL (60 * SECOND)

static const struct text refusal = TEXT("OUT_OF_MEMORY\r\n");

static void complain(struct acceptor *acceptor, const char *cause)
{
    nanos now = acceptor->pool->service->engine->now;
    if (now - acceptor->last_complaint < COMPLAINT_INTERVAL)
        return;
    acceptor->last_complaint = now;
    peer_log_line(&acceptor->pool->log, LOG_NOTICE, "cannot take more connections: %s", cause);
}

static void close_lingering(struct acceptor *acceptor, int keep)
{
    for (; acceptor->lingering_count > keep; acceptor->lingering_count--) {
        connection_close_socket(acceptor->pool, acceptor->lingering[acceptor->oldest_lingering]);
        acceptor->oldest_lingering = (acceptor->oldest_lingering + 1) % SERVER_MAX_LINGERING;
    }
}

static void on_linger_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    close_lingering(timer->data, 0);
}

/* A client writes its first command before it reads. On a closed socket that write could fail, and
 * some libraries then reconnect for ever instead of reporting the refusal. */
static void refuse_and_linger(struct acceptor *acceptor, int fd)
{
    send(fd, refusal.data, refusal.length, MSG_NOSIGNAL);
    shutdown(fd, SHUT_WR);
    close_lingering(acceptor, SERVER_MAX_LINGERING - 1);
    int slot = (acceptor->oldest_lingering + acceptor->lingering_count++) % SERVER_MAX_LINGERING;
    acceptor->lingering[slot] = fd;
    turn_set_timer(acceptor->pool->loop, &acceptor->linger_timer, LINGER_SECONDS);
}

/* A TLS client gets no reply, and nor does a peer that --allow shuts out. */
static void turn_away(struct acceptor *acceptor, int fd, bool replies)
{
    acceptor->pool->service->refused_connections++;
    if (replies)
        refuse_and_linger(acceptor, fd);
    else
        connection_close_socket(acceptor->pool, fd);
}

static void set_listening(struct acceptor *acceptor, bool listening)
{
    for (int i = 0; i < acceptor->sockets->count; i++) {
        bool is_held = acceptor->is_held || (acceptor->is_tls_held && acceptor->sockets->is_tls[i]);
        turn_watch(acceptor->pool->loop, &acceptor->listeners[i],
                   listening && !is_held ? EV_READ : 0);
    }
}

static void on_resume(struct ev_loop *loop, ev_timer *timer, int events)
{
    set_listening(timer->data, true);
}

/* The connection stays in the backlog and the listener readable, which would spin the loop. */
static void back_off(struct acceptor *acceptor, int error)
{
    complain(acceptor, strerror(error));
    set_listening(acceptor, false);
    turn_set_timer(acceptor->pool->loop, &acceptor->resume, RETRY_SECONDS);
}

static bool is_full(const struct pool *pool)
{
    return pool->count >= pool->settings.max_connections ||
           pool->unauthenticated.count >= UNAUTHENTICATED_MAX || !pressure_admits_connection(pool);
}

/* False if an unauthenticated connection had to make room. The newcomer then needs a turn in which
 * to show its token, before later ones push it out as well. */
static bool admit(struct acceptor *acceptor, int fd, const struct sockaddr *peer, bool is_tls)
{
    struct pool *pool = acceptor->pool;
    const struct access *access = pool->settings.access;

    if (!access_admits(access, peer)) {
        char address[ADDRESS_TEXT_SIZE];
        address_of_peer(fd, address);
        connection_log_refusal(pool, address, "no --allow covers it");
        turn_away(acceptor, fd, false);
        return true;
    }
    bool made_room = is_full(pool) && login_close_oldest(pool, "a newcomer needs its place");
    if (is_full(pool) || !connection_open(pool, fd, is_tls, access_role_of_peer(access, peer))) {
        complain(acceptor, pool->count >= pool->settings.max_connections
                               ? "--max-connections is reached"
                               : "out of memory");
        turn_away(acceptor, fd, !is_tls);
    }
    return !made_room;
}

static void accept_from(struct acceptor *acceptor, int listener, bool is_tls)
{
    if (is_tls && acceptor->is_tls_held)
        return;

    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        if (is_full(acceptor->pool) && acceptor->pool->counts[CONNECTION_CLOSING] > 0)
            return; /* there will be room in a moment */
        struct sockaddr_storage peer;
        socklen_t length = sizeof peer;
        int fd = system_accept(listener, (struct sockaddr *)&peer, &length);
        if (fd < 0) {
            if (accept_lacks_resources(errno))
                back_off(acceptor, errno);
            return;
        }
        if (!admit(acceptor, fd, (struct sockaddr *)&peer, is_tls))
            return;
    }
}

void acceptor_admit_stream(struct pool *pool, struct stream *stream)
{
    if (is_full(pool))
        login_close_oldest(pool, "a newcomer needs its place");
    if (!is_full(pool) && connection_open_remote(pool, stream))
        return;
    pool->service->refused_connections++;
    connection_log_refusal(pool, stream->peer, "there is no room for more connections");
    stream_write(stream, refusal);
    stream_free(stream);
}

static void hold_for_uplink(struct acceptor *acceptor, struct uplink *uplink)
{
    bool was_held = acceptor->is_held;

    acceptor->is_held = !uplink_admits(uplink);
    if (acceptor->is_held != was_held)
        set_listening(acceptor, true);
    acceptor->readable = acceptor->is_held ? 0 : ((uint64_t)1 << acceptor->sockets->count) - 1;
}

static void hold_for_handshakes(struct acceptor *acceptor)
{
    bool was_held = acceptor->is_tls_held;

    acceptor->is_tls_held = acceptor->pool->counts[CONNECTION_HANDSHAKING] >= MAX_QUEUED_HANDSHAKES;
    if (acceptor->is_tls_held != was_held)
        set_listening(acceptor, true);
}

void acceptor_run(struct acceptor *acceptor)
{
    struct uplink *uplink = acceptor->pool->settings.uplink;

    if (acceptor->readable || acceptor->is_tls_held)
        hold_for_handshakes(acceptor);
    if (uplink && (acceptor->readable || acceptor->is_held))
        hold_for_uplink(acceptor, uplink);
    for (; acceptor->readable; acceptor->readable &= acceptor->readable - 1) {
        int i = __builtin_ctzll(acceptor->readable);
        accept_from(acceptor, acceptor->sockets->fds[i], acceptor->sockets->is_tls[i]);
    }
}

static void on_readable(struct ev_loop *loop, ev_io *listener, int events)
{
    struct acceptor *acceptor = listener->data;
    acceptor->readable |= (uint64_t)1 << (listener - acceptor->listeners);
}

void acceptor_start(struct acceptor *acceptor, struct pool *pool, const struct listen_set *sockets)
{
    *acceptor = (struct acceptor){.pool = pool, .sockets = sockets};
    for (int i = 0; i < sockets->count; i++) {
        ev_io_init(&acceptor->listeners[i], on_readable, sockets->fds[i], EV_READ);
        acceptor->listeners[i].data = acceptor;
    }
    ev_init(&acceptor->resume, on_resume);
    ev_init(&acceptor->linger_timer, on_linger_timer);
    acceptor->resume.data = acceptor->linger_timer.data = acceptor;
    set_listening(acceptor, true);
}

void acceptor_stop(struct acceptor *acceptor)
{
    set_listening(acceptor, false);
    ev_timer_stop(acceptor->pool->loop, &acceptor->resume);
    ev_timer_stop(acceptor->pool->loop, &acceptor->linger_timer);
    close_lingering(acceptor, 0);
    acceptor->readable = 0;
    acceptor->is_held = acceptor->is_tls_held = false;
}
