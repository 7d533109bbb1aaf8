#include "send.h"

#include "receive.h"
#include "relay.h"
#include "remote.h"
#include "tcp.h"

#include <sys/socket.h>

enum { VECTORS_PER_SEND = 128 };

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

static bool has_unsent_records(const struct connection *connection)
{
    return connection->tls && tls_stream_has_unsent(connection->tls);
}

static ssize_t transmit(struct connection *connection, struct iovec *vectors, int count)
{
    if (connection->tls)
        return tls_stream_send(connection->tls, vectors, count,
                               service_is_short_of_buffers(connection->session.service));
    if (connection_is_remote(connection))
        return remote_send(connection, vectors, count);
    return send_plain(connection->watcher.fd, vectors, count);
}

/* False if the socket would not take all that may be sent. */
static bool send_output(struct connection *connection)
{
    struct session *session = &connection->session;
    struct iovec vectors[VECTORS_PER_SEND];

    int count = session->output ? output_peek(session->output, vectors, VECTORS_PER_SEND) : 0;
    ssize_t sent = transmit(connection, vectors, count);
    if (sent > 0)
        session_sent(session, (size_t)sent);
    else if (sent < 0)
        session_abort(session);
    return !has_unsent_records(connection) && (!session->output || session->output->released == 0);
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
            (connection->socket == SOCKET_AT_END || !tcp_is_draining(connection->watcher.fd)));
}

static bool awaits_commit(const struct session *session)
{
    return session->output && session->output->gated > 0;
}

/* A worker that is woken with nothing more to run needs no second turn. */
static bool can_run_again(const struct connection *connection)
{
    const struct session *session = &connection->session;
    bool can_run = connection_is_relayed(connection)
                       ? connection->stream->credit > 0 || !connection->kept.bytes
                       : session_can_run(session);
    return connection->has_work_left && can_run &&
           (connection->kept.bytes || connection->socket == SOCKET_AT_END ||
            session_is_slicing(session));
}

static enum connection_state waiting_state(const struct connection *connection, bool is_blocked)
{
    if (is_blocked)
        return CONNECTION_STALLED;
    if (awaits_commit(&connection->session))
        return CONNECTION_COMMITTING;
    if (session_awaits_buffers(&connection->session))
        return CONNECTION_THROTTLED;
    return connection->counted > SHORT_READ_SIZE ? CONNECTION_STALLED : CONNECTION_IDLE;
}

/* Unlike a socket, a stream raises no event for what it has already reported. */
static void follow_stream(struct connection *connection, bool reads, bool is_blocked)
{
    if (connection_is_relayed(connection)) {
        if (!is_blocked && relay_has_replies(connection))
            connection_wake(connection);
    } else if (reads && remote_is_readable(connection)) {
        connection_note_input(connection);
    } else if (is_blocked && connection->stream->credit > 0) {
        connection_wake(connection);
    }
}

void send_replies(struct connection *connection)
{
    struct session *session = &connection->session;
    const struct journal *journal = session->service->engine->journal;

    connection_move(connection, CONNECTION_ACTIVE, QUEUE_BACK);
    if (connection_is_relayed(connection))
        relay_collect_replies(connection);
    if (connection->login && session->output &&
        !unauthenticated_may_send(connection->login, output_length(session->output)))
        session_end(session);
    bool is_blocked = !session_is_aborted(session) && !send_output(connection);
    if (has_finished(connection)) {
        connection_close(connection);
        return;
    }
    connection_count_buffers(connection);
    is_blocked |= has_sent_last_reply(connection);
    /* A session that is over is not listed or checked for a dead peer, so the kernel must end it.
     */
    if (is_blocked && session_is_over(session))
        tcp_limit_stalls(connection->watcher.fd);

    bool is_held_back = awaits_commit(session) && journal && journal->congested;
    /* Once the session is over, input is dropped, so that the peer gets on to its reading. */
    bool reads =
        connection->socket != SOCKET_AT_END && !is_held_back && receive_has_room(connection);
    connection_watch(connection, (reads ? EV_READ : 0) | (is_blocked ? EV_WRITE : 0));
    connection_move(connection,
                    !is_held_back && can_run_again(connection)
                        ? CONNECTION_READY
                        : waiting_state(connection, is_blocked),
                    QUEUE_BACK);
    if (connection->stream)
        follow_stream(connection, reads, is_blocked);
}
