#include "connection.h"

#include "base/log.h"
#include "login.h"
#include "net/address.h"
#include "tcp.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    /* While reads come back full and the session takes it all. */
    READS_PER_TURN = 4,
    /* A body is read straight into its job, but only this much at a time. */
    BODY_READ_SIZE = 256 * 1024,
    STRANGER_READ_SIZE = 2048,
    VECTORS_PER_SEND = 128,
    READS_BEFORE_CLOSE = 16,
};

_Static_assert((int)ADDRESS_TEXT_SIZE <= SESSION_ADDRESS_SIZE, "an address must fit");

static void log_event(const struct connection *connection, const char *event)
{
    char address[ADDRESS_TEXT_SIZE];
    address_of_peer(connection->watcher.fd, address);
    log_line("connection %llu from %s %s", (unsigned long long)connection->session.id, address,
             event);
}

static void on_wake(struct session *session)
{
    struct connection *connection = container_of(session, struct connection, session);
    if (connection->is_due)
        return;
    connection->is_due = true;
    list_remove(&connection->link);
    list_append(&connection_server(connection)->to_reply, &connection->link);
}

static void describe(const struct session *session, char address[SESSION_ADDRESS_SIZE])
{
    address_of_peer(container_of(session, struct connection, session)->watcher.fd, address);
}

static void watch_for(struct connection *connection, int events)
{
    struct ev_loop *loop = connection_server(connection)->loop;
    ev_io *watcher = &connection->watcher;

    if (events == (ev_is_active(watcher) ? watcher->events & (EV_READ | EV_WRITE) : 0))
        return;
    ev_io_stop(loop, watcher);
    ev_io_modify(watcher, events);
    if (events)
        ev_io_start(loop, watcher);
}

static void on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct connection *connection = container_of(watcher, struct connection, watcher);

    /* Were it run again it would go to the back of the queue, and so in every turn. */
    if (connection->awaits_reply) {
        watch_for(connection, 0);
        return;
    }
    connection->is_readable = events & EV_READ;
    connection->is_due = true;
    /* libev calls back in reverse, so the front restores the order in which the data came. */
    list_remove(&connection->link);
    list_insert_after(&connection_server(connection)->to_run, &connection->link);
}

void connection_notice_hangup(void *connection)
{
    session_hang_up(&((struct connection *)connection)->session);
}

struct connection *connection_next(struct server *server, uint64_t *next_id)
{
    struct session *session = radix_find_from(&server->service->connections, *next_id);
    *next_id = session ? session->id + 1 : 0;
    return session ? container_of(session, struct connection, session) : NULL;
}

/* Undoes as much of `fill` as has been done. */
static void discard(struct server *server, struct connection *connection)
{
    strangers_remove(server, connection);
    if (connection->tls)
        tls_stream_free(connection->tls);
    buffer_free(&connection->input);
    memory_free(server->service->engine->memory, connection, sizeof *connection);
}

static bool fill(struct server *server, struct connection *connection, int fd, bool is_tls,
                 enum role role)
{
    static const struct session_host host = {
        .wake = on_wake, .describe = describe, .authenticate = login_authenticate};
    struct memory *memory = server->service->engine->memory;

    *connection = (struct connection){.input = buffer_new(memory)};
    if (is_tls && !(connection->tls = tls_stream_new(server->settings.tls, memory, fd)))
        return false;
    if ((is_tls || role == ROLE_NONE) && !strangers_add(server, connection))
        return false;
    return session_open(&connection->session, server->service, &host, role);
}

bool connection_open(struct server *server, int fd, bool is_tls, enum role role)
{
    struct connection *connection =
        memory_alloc(server->service->engine->memory, sizeof *connection);
    if (!connection)
        return false;
    if (!fill(server, connection, fd, is_tls, role)) {
        discard(server, connection);
        return false;
    }

    ev_io_init(&connection->watcher, on_ready, fd, EV_READ);
    connection->watcher.data = server;
    ev_io_start(server->loop, &connection->watcher);
    list_append(&server->resting, &connection->link);
    server->connection_count++;
    if (server->settings.verbosity > 0)
        log_event(connection, "opened");
    return true;
}

void connection_close_socket(struct server *server, int fd)
{
    for (int i = 0; i < READS_BEFORE_CLOSE; i++) {
        if (recv(fd, server->scratch, READ_SIZE, 0) < READ_SIZE)
            break;
    }
    close(fd);
}

void connection_close(struct connection *connection)
{
    struct server *server = connection_server(connection);
    int fd = connection->watcher.fd;
    bool is_at_end = connection->is_at_end;

    if (server->settings.verbosity > 0)
        log_event(connection, "closed");

    session_close(&connection->session);
    ev_io_stop(server->loop, &connection->watcher);
    list_remove(&connection->link);
    server->connection_count--;
    discard(server, connection);
    if (is_at_end)
        close(fd);
    else
        connection_close_socket(server, fd);
}

void connection_end(struct connection *connection)
{
    session_end(&connection->session);
    on_wake(&connection->session);
}

void connection_abort(struct connection *connection)
{
    session_abort(&connection->session);
    on_wake(&connection->session);
}

static size_t feed(struct connection *connection, struct text input, bool more_is_coming)
{
    struct session *session = &connection->session;
    bool has_more_to_do;

    /* After the read, so that no timer counts from before its command was sent. */
    session->service->engine->now = clock_now();
    size_t taken = session_feed(session, input, more_is_coming, &has_more_to_do);
    connection->has_work_left = has_more_to_do || !session_can_run(session);
    return taken;
}

static void run_kept_input(struct connection *connection)
{
    struct buffer *input = &connection->input;
    buffer_consume(input, feed(connection, buffer_text(input), false));
    if (buffer_length(input) == 0 || session_is_over(&connection->session))
        buffer_free(input);
}

/* Reads into an arriving body as far as that goes, and then into `fresh`. The result's length is
 * only what went there. */
static struct arrival receive(struct connection *connection, char *fresh)
{
    int fd = connection->watcher.fd;
    size_t size = connection->stranger ? STRANGER_READ_SIZE : READ_SIZE;

    if (connection->tls)
        return tls_stream_receive(connection->tls, fresh, size);

    struct iovec space[] = {session_body_space(&connection->session), {fresh, size}};
    if (space[0].iov_len == 0 || buffer_length(&connection->input) > 0)
        return arrival_of(recv(fd, fresh, size, 0), size);

    if (space[0].iov_len > BODY_READ_SIZE) {
        space[0].iov_len = BODY_READ_SIZE;
        space[1].iov_len = 0;
    }
    struct arrival arrival = arrival_of(readv(fd, space, 2), space[0].iov_len + space[1].iov_len);
    size_t in_body = min(arrival.length, space[0].iov_len);
    session_took_body(&connection->session, in_body);
    arrival.length -= in_body;
    return arrival;
}

/* True if the socket may have more, and the session is ready for it. */
static bool read_and_run(struct connection *connection)
{
    struct session *session = &connection->session;
    char *fresh = connection_server(connection)->scratch + COMMAND_MAX_LONG_LINE;
    struct text kept = buffer_text(&connection->input);

    struct arrival arrival = receive(connection, fresh);
    if (arrival.failed) {
        session_abort(session);
        return false;
    }
    if (arrival.is_at_end) {
        connection->is_at_end = true;
        session_hang_up(session);
    }

    struct text input = {memcpy(fresh - kept.length, kept.data, kept.length),
                         kept.length + arrival.length};
    if (connection->input.data)
        buffer_free(&connection->input);
    input = text_after(input, feed(connection, input, arrival.is_full));
    if (input.length > 0 && !session_is_over(session))
        buffer_add_text(&connection->input, input);
    if (connection->input.failed)
        session_abort(session);
    return arrival.is_full && !connection->has_work_left;
}

static bool has_room_for_input(const struct connection *connection)
{
    return !connection->has_work_left || buffer_length(&connection->input) < INPUT_LIMIT;
}

static bool has_unsent_records(const struct connection *connection)
{
    return connection->tls && tls_stream_has_unsent(connection->tls);
}

static bool has_sent_last_reply(const struct connection *connection)
{
    const struct session *session = &connection->session;
    return session_is_over(session) && !session->output && !has_unsent_records(connection);
}

/* Input that reaches a closed socket resets it, which loses what the kernel has yet to send. */
static bool has_finished(const struct connection *connection)
{
    return session_is_aborted(&connection->session) ||
           (has_sent_last_reply(connection) &&
            (connection->is_at_end || !tcp_is_draining(connection->watcher.fd)));
}

void connection_run(struct connection *connection)
{
    struct server *server = connection_server(connection);
    struct session *session = &connection->session;

    if (connection->is_readable && connection_is_shaking_hands(connection)) {
        watch_for(connection, 0); /* or it would lose its place at each turn */
        connection->is_readable = false;
        list_append(&server->to_shake_hands, &connection->link);
        return;
    }
    if (connection->is_readable && has_room_for_input(connection)) {
        for (int i = 0; i < READS_PER_TURN && read_and_run(connection); i++)
            continue;
    } else if (connection->has_work_left) {
        run_kept_input(connection);
    }
    connection->is_readable = false;

    if (connection->is_at_end && !connection->has_work_left)
        session_end(session);
    connection->awaits_reply = true;
    list_append(session_is_over(session) ? &server->to_part : &server->to_reply, &connection->link);
}

/* How much the socket took, or -1 if it has failed. */
static ssize_t send_plain(int fd, struct iovec *vectors, int count)
{
    struct msghdr message = {.msg_iov = vectors, .msg_iovlen = (size_t)count};

    if (count == 0)
        return 0;
    ssize_t sent = count == 1 ? send(fd, vectors[0].iov_base, vectors[0].iov_len, MSG_NOSIGNAL)
                              : sendmsg(fd, &message, MSG_NOSIGNAL);
    return sent >= 0 || socket_has_failed(sent) ? sent : 0;
}

/* False if the socket would not take all that may be sent. */
static bool send_output(struct connection *connection)
{
    struct session *session = &connection->session;
    struct iovec vectors[VECTORS_PER_SEND];

    int count = session->output ? output_peek(session->output, vectors, VECTORS_PER_SEND) : 0;
    ssize_t sent = connection->tls ? tls_stream_send(connection->tls, vectors, count)
                                   : send_plain(connection->watcher.fd, vectors, count);
    if (sent > 0)
        session_sent(session, (size_t)sent);
    else if (sent < 0)
        session_abort(session);
    return !has_unsent_records(connection) && (!session->output || session->output->released == 0);
}

static void watch_for_hangup(struct connection *connection, bool wanted)
{
    struct hangups *hangups = &connection_server(connection)->hangups;

    if (wanted && !connection->is_in_hangups) {
        connection->is_in_hangups = hangups_add(hangups, connection->watcher.fd, connection);
    } else if (!wanted && connection->is_in_hangups) {
        hangups_remove(hangups, connection->watcher.fd);
        connection->is_in_hangups = false;
    }
}

void connection_reply(struct connection *connection)
{
    struct server *server = connection_server(connection);
    struct session *session = &connection->session;
    const struct journal *journal = server->service->engine->journal;

    connection->awaits_reply = false;
    if (connection->stranger)
        strangers_charge(connection);
    bool is_blocked = !session_is_aborted(session) && !send_output(connection);
    if (has_finished(connection)) {
        connection_close(connection);
        return;
    }
    is_blocked |= has_sent_last_reply(connection);
    /* Nothing else would end it: it is no longer listed, nor patrolled. */
    if (is_blocked && session_is_over(session))
        tcp_limit_stalls(connection->watcher.fd);

    bool is_gated = session->output && session->output->gated > 0;
    bool is_held_back = is_gated && journal && journal->congested;
    /* Once the session is over, input is dropped, so that the peer gets on to its reading. */
    bool reads = !connection->is_at_end && !is_held_back && has_room_for_input(connection);
    watch_for(connection, (reads ? EV_READ : 0) | (is_blocked ? EV_WRITE : 0));
    watch_for_hangup(connection, !reads && session_is_reserving(session));

    /* A worker that is woken with nothing more to run needs no second turn. */
    bool has_input = connection->input.data || connection->is_at_end || session_is_slicing(session);
    connection->is_due =
        connection->has_work_left && has_input && session_can_run(session) && !is_held_back;
    is_gated |= session_awaits_buffers(session);
    list_append(connection->is_due ? &server->to_run
                : is_gated         ? &server->gated
                                   : &server->resting,
                &connection->link);
}
