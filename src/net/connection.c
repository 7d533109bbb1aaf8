#include "connection.h"

#include "net/address.h"
#include "relay.h"
#include "remote.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READS_BEFORE_CLOSE = 16 };

_Static_assert((int)ADDRESS_TEXT_SIZE <= SESSION_ADDRESS_SIZE, "an address must fit");

static struct memory *memory_of(const struct pool *pool)
{
    return pool->service->engine->memory;
}

static void describe(const struct session *session, char address[SESSION_ADDRESS_SIZE])
{
    const struct connection *connection = container_of(session, struct connection, session);

    if (connection_is_remote(connection))
        memcpy(address, connection->stream->peer, ADDRESS_TEXT_SIZE);
    else
        address_of_peer(connection->watcher.fd, address);
}

static void log_event(const struct connection *connection, const char *event)
{
    struct pool *pool = connection_pool(connection);
    char address[SESSION_ADDRESS_SIZE];

    if (pool->settings.verbosity == 0)
        return;
    describe(&connection->session, address);
    peer_log_line(&pool->log, LOG_TRACE, "connection %" PRIu64 " from %s %s",
                  connection->session.id, address, event);
}

void connection_log_refusal(struct pool *pool, const char *address, const char *cause)
{
    nanos now = pool->service->engine->now;
    bool is_verbose = pool->settings.verbosity > 0;

    if (!is_verbose && now - pool->last_refusal_logged < SECOND)
        return;
    pool->last_refusal_logged = now;
    peer_log_line(&pool->log, is_verbose ? LOG_TRACE : LOG_NOTICE, "refused %s: %s", address,
                  cause);
}

void connection_log_cause(const struct connection *connection, const char *cause)
{
    char address[SESSION_ADDRESS_SIZE];

    describe(&connection->session, address);
    connection_log_refusal(connection_pool(connection), address, cause);
}

static void leave_queue(struct pool *pool, struct connection *connection)
{
    list_remove(&connection->link);
    pool->counts[connection->state]--;
    if (connection->state == CONNECTION_STALLED)
        pool->stalled_bytes -= connection->stalled_bytes;
}

void connection_move(struct connection *connection, enum connection_state state, enum queue_end end)
{
    struct pool *pool = connection_pool(connection);
    struct list *queue = &pool->queues[state];

    leave_queue(pool, connection);
    connection->state = state;
    list_insert_after(end == QUEUE_FRONT ? queue : queue->previous, &connection->link);
    pool->counts[state]++;
    if (state == CONNECTION_STALLED) {
        size_t size = connection->counted + session_buffered(&connection->session);
        connection->stalled_bytes = (uint32_t)min(size, UINT32_MAX);
        connection->stalled_since = service_uptime(pool->service);
        pool->stalled_bytes += connection->stalled_bytes;
    }
}

/* Whether it has no turn coming. */
static bool is_asleep(const struct connection *connection)
{
    return connection->state == CONNECTION_IDLE || connection->state == CONNECTION_STALLED ||
           connection->state == CONNECTION_COMMITTING || connection->state == CONNECTION_THROTTLED;
}

void connection_wake(struct connection *connection)
{
    if (is_asleep(connection))
        connection_move(connection, CONNECTION_REPLYING, QUEUE_BACK);
}

static void on_wake(struct session *session)
{
    connection_wake(container_of(session, struct connection, session));
}

void connection_note_input(struct connection *connection)
{
    if (connection->socket != SOCKET_AT_END)
        connection->socket = SOCKET_READABLE;
    if (is_asleep(connection))
        connection_move(connection, CONNECTION_READY, QUEUE_BACK);
}

static void on_socket(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct connection *connection = container_of(watcher, struct connection, watcher);

    /* It is queued for something else. Running it now would lose it that place, in every turn. */
    if (!is_asleep(connection) && connection->state != CONNECTION_READY) {
        connection_watch(connection, 0);
        return;
    }
    if (connection->socket != SOCKET_AT_END)
        connection->socket = events & EV_READ ? SOCKET_READABLE : SOCKET_EMPTY;
    /* libev calls back in reverse, so the front restores the kernel's order. */
    connection_move(connection, CONNECTION_READY, QUEUE_FRONT);
}

/* Its reserve ends now, or it could be handed a job that another closed connection gives back. */
void connection_note_hang_up(struct connection *connection)
{
    if (connection->socket == SOCKET_AT_END || connection->state == CONNECTION_CLOSING)
        return;
    connection->socket = SOCKET_READABLE;
    connection_move(connection, CONNECTION_HUNG_UP, QUEUE_BACK);
    session_hang_up(&connection->session);
    if (connection_is_relayed(connection))
        relay_hang_up(connection);
}

static void on_hangup(void *owner)
{
    connection_note_hang_up(owner);
}

bool connection_find_hangups(struct pool *pool)
{
    hangups_report(&pool->hangups, on_hangup);
    return pool->counts[CONNECTION_HUNG_UP] > 0;
}

void connection_watch(struct connection *connection, int events)
{
    if (connection_is_remote(connection))
        ev_io_modify(&connection->watcher, events); /* never started: it only remembers them */
    else
        turn_watch(connection_pool(connection)->loop, &connection->watcher, events);
}

struct connection *connection_next(struct pool *pool, uint64_t *next_id)
{
    struct session *session = radix_find_from(&pool->service->connections, *next_id);
    *next_id = session ? session->id + 1 : 0;
    return session ? container_of(session, struct connection, session) : NULL;
}

void connection_keep(struct connection *connection, struct text input)
{
    struct memory *memory = memory_of(connection_pool(connection));
    struct kept_input *kept = &connection->kept;

    memory->buffered -= kept->size;
    memory_free(memory, kept->bytes, kept->size);
    *kept = (struct kept_input){.bytes = input.length ? memory_alloc(memory, input.length) : NULL};
    if (kept->bytes) {
        memcpy(kept->bytes, input.data, input.length);
        kept->size = (uint32_t)input.length;
        memory->buffered += kept->size;
    } else if (input.length > 0) {
        session_abort(&connection->session);
    }
}

void connection_count_buffers(struct connection *connection)
{
    struct service *service = connection->session.service;

    service->buffered -= connection->counted;
    connection->counted = connection->kept.size;
    if (connection->tls)
        connection->counted += (uint32_t)tls_stream_buffered(connection->tls);
    if (connection->stream)
        connection->counted += (uint32_t)connection->stream->input.capacity;
    service->buffered += connection->counted;
}

enum role connection_check_token(struct connection *connection, struct text token)
{
    const struct access *access = connection_pool(connection)->settings.access;

    /* So that clients can be given their tokens before the server asks for them. */
    if (!access_has_tokens(access))
        return connection->session.role;

    struct grant grant = access_check_token(access, token);
    if (grant.role == ROLE_NONE) {
        connection_log_cause(connection, "its token is not known");
    } else {
        connection->token_id = grant.token_id;
        session_set_role(&connection->session, grant.role);
    }
    return grant.role;
}

void connection_log_in(struct connection *connection)
{
    struct pool *pool = connection_pool(connection);

    unauthenticated_remove(&pool->unauthenticated, &connection->login);
    if (pool->settings.uplink)
        relay_begin(connection);
}

static enum role authenticate(struct session *session, struct text token)
{
    struct connection *connection = container_of(session, struct connection, session);

    if (connection_is_remote(connection)) {
        remote_check_token(connection, token);
        return ROLE_NONE;
    }
    enum role role = connection_check_token(connection, token);
    if (role != ROLE_NONE)
        connection_log_in(connection);
    return role;
}

static const struct session_host host = {
    .wake = on_wake,
    .describe = describe,
    .authenticate = authenticate,
};

/* Undoes as much of `set_up` as has been done. */
static void discard(struct pool *pool, struct connection *connection)
{
    unauthenticated_remove(&pool->unauthenticated, &connection->login);
    if (connection->tls)
        tls_stream_free(connection->tls);
    if (connection->stream)
        stream_free(connection->stream);
    memory_free(memory_of(pool), connection, sizeof *connection);
}

static void on_handshake_step(void *owner)
{
    struct connection *connection = owner;

    if (connection->state == CONNECTION_HANDSHAKING)
        connection_move(connection, CONNECTION_READY, QUEUE_BACK);
}

static bool set_up(struct pool *pool, struct connection *connection, bool is_tls, enum role role)
{
    int fd = connection->watcher.fd;

    if (is_tls && !(connection->tls = tls_stream_new(pool->settings.tls, memory_of(pool), fd,
                                                     on_handshake_step, connection)))
        return false;
    if ((is_tls || role == ROLE_NONE) &&
        !(connection->login = unauthenticated_add(&pool->unauthenticated, connection)))
        return false;
    if (!hangups_add(&pool->hangups, fd, connection))
        return false;
    if (session_open(&connection->session, pool->service, &host, role))
        return true;
    hangups_remove(&pool->hangups, fd); /* the caller may keep the socket for a while */
    return false;
}

/* NULL if memory ran out. */
static struct connection *allocate(struct pool *pool, int fd)
{
    struct connection *connection = memory_alloc(memory_of(pool), sizeof *connection);

    if (connection) {
        *connection = (struct connection){.state = CONNECTION_IDLE};
        ev_init(&connection->watcher, on_socket);
        ev_io_set(&connection->watcher, fd, EV_READ);
        connection->watcher.data = pool;
    }
    return connection;
}

static void join_pool(struct pool *pool, struct connection *connection)
{
    list_append(&pool->queues[CONNECTION_IDLE], &connection->link);
    pool->counts[CONNECTION_IDLE]++;
    pool->count++;
    pool->tls_count += connection->tls != NULL;
    log_event(connection, "opened");
}

bool connection_open(struct pool *pool, int fd, bool is_tls, enum role role)
{
    struct connection *connection = allocate(pool, fd);
    if (!connection)
        return false;
    if (!set_up(pool, connection, is_tls, role)) {
        discard(pool, connection);
        return false;
    }
    ev_io_start(pool->loop, &connection->watcher);
    join_pool(pool, connection);
    if (!connection->login)
        connection_log_in(connection);
    return true;
}

bool connection_open_remote(struct pool *pool, struct stream *stream)
{
    struct connection *connection = allocate(pool, -1);
    if (!connection)
        return false;
    if (!session_open(&connection->session, pool->service, &host, stream->role)) {
        discard(pool, connection);
        return false;
    }
    connection->stream = stream;
    stream->on_frame = remote_on_frame;
    stream->owner = connection;
    join_pool(pool, connection);
    return true;
}

void connection_close_socket(struct pool *pool, int fd)
{
    for (int i = 0; i < READS_BEFORE_CLOSE; i++) {
        if (recv(fd, pool->scratch, READ_SIZE, 0) < READ_SIZE)
            break;
    }
    close(fd);
}

void connection_close(struct connection *connection)
{
    struct pool *pool = connection_pool(connection);
    int fd = connection->watcher.fd;
    bool is_at_end = connection->socket == SOCKET_AT_END;

    log_event(connection, "closed");
    session_close(&connection->session);
    ev_io_stop(pool->loop, &connection->watcher);
    connection_keep(connection, text_of(""));
    pool->service->buffered -= connection->counted;
    leave_queue(pool, connection);
    pool->count--;
    pool->tls_count -= connection->tls != NULL;
    discard(pool, connection);
    if (fd < 0)
        return;
    if (is_at_end)
        close(fd);
    else
        connection_close_socket(pool, fd);
}

void connection_end(struct connection *connection)
{
    session_end(&connection->session);
    connection_wake(connection);
}

void connection_abort(struct connection *connection)
{
    session_abort(&connection->session);
    connection_wake(connection);
}

void connection_cut_off(struct connection *connection)
{
    session_leave_jobs(&connection->session);
    connection_end(connection);
}
