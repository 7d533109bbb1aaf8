/* A connection that has closed must be gone before a command that another sent afterwards runs.
 * The order in which the kernel reports ready sockets does not give that: one that was served a
 * moment ago stays ahead in its list, a close can come between that report and a read, and a read
 * that finds data does not show the close behind it.
 *
 * So the question is asked between each read and the running of its commands. Any close that came
 * before those bytes is known by then. If there is one, the bytes wait while the connections that
 * have hung up run, in the order in which they did, and are read to their ends.
 *
 * Asking takes a system call. So when many connections have each sent a little, they are all read
 * first, and the question is asked once. */
#include "receive.h"

#include "login.h"
#include "relay.h"
#include "remote.h"

#include <sys/socket.h>

enum {
    /* While the socket has more and the session takes it all. */
    READS_PER_TURN = 4,
    /* A body is read straight into its job, but only this much at a time. */
    BODY_READ_SIZE = 256 * 1024,
    UNAUTHENTICATED_READ_SIZE = 2048,
    /* A connection with this much input that it cannot run yet is not read. */
    INPUT_LIMIT = 4 * 1024,
    /* Reading ahead costs a copy, which only pays for several connections with little input. */
    READ_AHEAD_MIN_CONNECTIONS = 4,
    READ_AHEAD_MAX_CONNECTIONS = 256,
    READ_AHEAD_MAX_SIZE = 1024,
};

bool receive_has_room(const struct connection *connection)
{
    size_t kept = connection_kept(connection).length;

    /* What cannot be passed on yet stays in the socket. */
    if (connection_is_relayed(connection))
        return kept == 0 && connection->stream->credit > 0;
    return kept == 0 || !connection->has_work_left ||
           (kept < INPUT_LIMIT && !service_is_short_of_buffers(connection->session.service));
}

/* Whatever cannot be run has to be kept, so little is read while buffers are short. */
static size_t read_size(const struct connection *connection, uint64_t body_left)
{
    const struct session *session = &connection->session;
    size_t most = connection->login ? UNAUTHENTICATED_READ_SIZE : READ_SIZE;

    if (connection_is_relayed(connection))
        return min(connection->stream->credit, most);
    if (!service_is_short_of_buffers(session->service) || session_is_over(session))
        return most;
    return min(body_left + SHORT_READ_SIZE, most);
}

/* Reads into an arriving body as far as that goes, and then into `fresh`. The result's length is
 * only what went there. */
static struct read_result read_socket(struct connection *connection, char *fresh)
{
    struct session *session = &connection->session;
    struct iovec body = session_body_space(session);
    int fd = connection->watcher.fd;

    if (connection_is_remote(connection))
        return remote_read(connection, fresh, read_size(connection, session_body_left(session)));
    if (connection->tls || body.iov_len == 0 || connection->kept.bytes) {
        size_t size = read_size(connection, session_body_left(session));
        return connection->tls ? tls_stream_receive(connection->tls, fresh, size)
                               : read_result_of(recv(fd, fresh, size, 0), size);
    }

    struct iovec space[] = {
        {body.iov_base, min(body.iov_len, BODY_READ_SIZE)},
        {fresh, body.iov_len > BODY_READ_SIZE ? 0 : read_size(connection, 0)},
    };
    struct read_result read =
        read_result_of(readv(fd, space, 2), space[0].iov_len + space[1].iov_len);
    size_t in_body = min(read.length, space[0].iov_len);
    session_took_body(session, in_body);
    read.length -= in_body;
    return read;
}

/* Returns the kept input and what has been read after it, in the pool's scratch space. */
static struct text read_input(struct connection *connection, bool has_hung_up)
{
    char *fresh = connection_pool(connection)->scratch + COMMAND_MAX_LONG_LINE;
    struct text kept = connection_kept(connection);
    struct read_result read = read_socket(connection, fresh);

    if (read.failed)
        session_abort(&connection->session);
    if (read.is_at_end) {
        connection->socket = SOCKET_AT_END;
        session_hang_up(&connection->session);
    } else {
        connection->socket = read.is_full || has_hung_up ? SOCKET_READABLE : SOCKET_EMPTY;
    }
    return (struct text){memcpy(fresh - kept.length, kept.data, kept.length),
                         kept.length + read.length};
}

/* Returns how much the session took. Once it is over, that is everything. */
static size_t feed(struct connection *connection, struct text input)
{
    struct session *session = &connection->session;
    bool more_is_coming = connection->socket == SOCKET_READABLE, has_more_to_do;

    if (connection_is_relayed(connection) && !session_is_over(session))
        return relay_input(connection, input);

    /* After the read, so that no timer counts from before its command was sent. */
    session->service->engine->now = clock_now();
    size_t taken = session_feed(session, input, more_is_coming, &has_more_to_do);
    connection->has_work_left = has_more_to_do || !session_can_run(session);
    return session_is_over(session) ? input.length : taken;
}

static void run_kept_input(struct connection *connection)
{
    connection->kept.start += (uint32_t)feed(connection, connection_kept(connection));
    if (connection->kept.start == connection->kept.size)
        connection_keep(connection, text_of(""));
}

/* False if what it read has to wait for connections that have hung up. */
static bool read_and_run(struct connection *connection, bool has_hung_up)
{
    struct pool *pool = connection_pool(connection);
    struct text input = read_input(connection, has_hung_up);
    bool must_wait = !has_hung_up && pool->count > 1 && !connection_is_remote(connection) &&
                     connection_find_hangups(pool);

    if (must_wait)
        connection->has_work_left = true;
    else
        input = text_after(input, feed(connection, input));
    if (input.length > 0 || connection->kept.bytes)
        connection_keep(connection, input);
    return !must_wait;
}

/* False as for read_and_run. */
static bool run(struct connection *connection, bool has_hung_up)
{
    for (int i = 0; i < READS_PER_TURN; i++) {
        if (connection->socket == SOCKET_READABLE && receive_has_room(connection)) {
            if (!read_and_run(connection, has_hung_up))
                return false;
        } else if (connection->has_work_left) {
            run_kept_input(connection);
        }
        if (connection->has_work_left || connection->socket != SOCKET_READABLE)
            break;
    }
    return true;
}

static bool can_read_ahead(struct connection *connection)
{
    return connection->socket == SOCKET_READABLE && !connection->sends_much && !connection->tls &&
           !connection->stream && !connection->kept.bytes &&
           session_body_left(&connection->session) == 0;
}

/* Returns how much it read. The end of the input is left for the connection's own turn to find. */
static size_t read_ahead(struct connection *connection)
{
    char *fresh = connection_pool(connection)->scratch;
    size_t size = read_size(connection, 0);
    struct read_result read = read_result_of(recv(connection->watcher.fd, fresh, size, 0), size);

    if (read.failed)
        session_abort(&connection->session);
    if (read.length > 0) {
        connection_keep(connection, (struct text){fresh, read.length});
        connection->socket = read.is_full ? SOCKET_READABLE : SOCKET_EMPTY;
        connection->has_work_left = true;
        connection->sends_much = read.length > READ_AHEAD_MAX_SIZE;
    }
    return read.length;
}

void receive_ahead(struct pool *pool)
{
    uint32_t count = min(pool->counts[CONNECTION_READY], READ_AHEAD_MAX_CONNECTIONS);
    struct list *link = pool->queues[CONNECTION_READY].next;
    size_t length = 0, total = 0;

    if (count < READ_AHEAD_MIN_CONNECTIONS || service_is_short_of_buffers(pool->service))
        return;
    for (; count > 0 && length <= READ_AHEAD_MAX_SIZE; count--, link = link->next) {
        struct connection *connection = container_of(link, struct connection, link);
        length = can_read_ahead(connection) ? read_ahead(connection) : 0;
        total += length;
    }
    if (total > 0)
        connection_find_hangups(pool);
}

bool receive_and_run(struct connection *connection)
{
    struct session *session = &connection->session;
    bool has_hung_up = connection->state == CONNECTION_HUNG_UP;

    if (connection_is_shaking_hands(connection) && !login_shake_hands(connection))
        return true;

    connection_move(connection, CONNECTION_ACTIVE, QUEUE_BACK);
    bool has_run = run(connection, has_hung_up);
    connection_count_buffers(connection);
    if (!has_run) {
        if (connection->state != CONNECTION_HUNG_UP) /* it may be one of them */
            connection_move(connection, CONNECTION_READY, QUEUE_FRONT);
        return false;
    }

    if (connection_is_relayed(connection))
        relay_finish_input(connection);
    else if (connection->socket == SOCKET_AT_END && !connection->has_work_left)
        session_end(session);
    connection_move(connection, session_is_over(session) ? CONNECTION_CLOSING : CONNECTION_REPLYING,
                    QUEUE_BACK);
    return true;
}
