#include "relay.h"

#include "streams.h"
#include "uplink_turn.h"

static void on_frame(void *owner, const struct frame *frame)
{
    struct connection *connection = owner;

    if (frame->type == FRAME_TOKEN)
        stream_signal_role(connection->stream, FRAME_VERDICT,
                           connection_check_token(connection, frame->payload));
    else
        connection_wake(connection);
}

void relay_begin(struct connection *connection)
{
    struct session *session = &connection->session;
    char peer[ADDRESS_TEXT_SIZE];

    if (session_is_over(session))
        return;
    address_of_peer(connection->watcher.fd, peer);
    connection->stream =
        uplink_begin_connection(connection_pool(connection)->settings.uplink, session->role, peer);
    if (!connection->stream) {
        connection_end(connection);
        return;
    }
    connection->stream->on_frame = on_frame;
    connection->stream->owner = connection;
    session_pause(session);
    if (session->peer_hung_up)
        relay_hang_up(connection);
}

size_t relay_input(struct connection *connection, struct text input)
{
    size_t taken = stream_write(connection->stream, input);
    connection->has_work_left = taken < input.length;
    return taken;
}

void relay_hang_up(struct connection *connection)
{
    stream_signal(connection->stream, FRAME_HANG_UP, text_of(""));
}

void relay_role(struct connection *connection)
{
    stream_signal_role(connection->stream, FRAME_ROLE, connection->session.role);
}

/* This does not wait for the socket to close, so that the active server sees closes in order. */
static void let_go(struct connection *connection)
{
    stream_free(connection->stream);
    connection->stream = NULL;
}

void relay_finish_input(struct connection *connection)
{
    if (session_is_over(&connection->session))
        let_go(connection);
    else if (connection->socket == SOCKET_AT_END && !connection->has_work_left)
        stream_end(connection->stream);
}

void relay_collect_replies(struct connection *connection)
{
    struct session *session = &connection->session;
    struct stream *stream = connection->stream;
    struct text replies = buffer_text(&stream->input);

    if (replies.length > 0 && (!session->output || stream_is_closed(stream))) {
        session_add_output(session, replies);
        stream_consume(stream, replies.length);
    }
    if (stream_is_closed(stream))
        session_end(session);
    if (session_is_over(session))
        let_go(connection);
}

bool relay_has_replies(const struct connection *connection)
{
    return buffer_length(&connection->stream->input) > 0;
}
