#include "remote.h"

#include "streams.h"

void remote_on_frame(void *owner, const struct frame *frame)
{
    struct connection *connection = owner;

    switch (frame->type) {
    case FRAME_DATA:
        if (connection->watcher.events & EV_READ)
            connection_note_input(connection);
        break;
    case FRAME_CREDIT:
        connection_wake(connection);
        break;
    case FRAME_HANG_UP:
    case FRAME_END:
        connection_note_hang_up(connection);
        break;
    case FRAME_CLOSE:
        if (connection->stream->is_lost) {
            connection_cut_off(connection);
        } else {
            connection_note_hang_up(connection);
            connection_wake(connection);
        }
        break;
    case FRAME_VERDICT:
        session_answer_auth(&connection->session, frame_role(frame));
        break;
    case FRAME_ROLE:
        session_set_role(&connection->session, frame_role(frame));
        break;
    default:
        break;
    }
}

struct read_result remote_read(struct connection *connection, char *to, size_t size)
{
    struct stream *stream = connection->stream;
    struct text input = buffer_text(&stream->input);

    if (input.length == 0)
        return (struct read_result){
            .is_at_end = stream->has_ended,
            .failed = stream_is_closed(stream),
        };
    size = min(size, input.length);
    memcpy(to, input.data, size);
    stream_consume(stream, size);
    return (struct read_result){.length = size, .is_full = size < input.length};
}

ssize_t remote_send(struct connection *connection, const struct iovec *vectors, int count)
{
    if (stream_is_closed(connection->stream))
        return -1;
    return (ssize_t)stream_write_vectors(connection->stream, vectors, count);
}

bool remote_is_readable(const struct connection *connection)
{
    return buffer_length(&connection->stream->input) > 0 || connection->stream->has_ended;
}

void remote_check_token(struct connection *connection, struct text token)
{
    stream_signal(connection->stream, FRAME_TOKEN, token);
    session_pause(&connection->session);
}

void remote_end_all(struct link *link)
{
    for (struct stream *stream = radix_find_from(&link->streams, 0); stream;
         stream = radix_find_from(&link->streams, stream->id + 1)) {
        if (stream->on_frame == remote_on_frame)
            connection_cut_off(stream->owner);
    }
}
