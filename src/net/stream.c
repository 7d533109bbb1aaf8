/* A stream's window starts small, so that thousands of them can fill theirs. One that has used up
 * its window and keeps being read gets a big one, for as long as the link has some to spare. */
#include "base/codec.h"
#include "streams.h"

#include <stdio.h>

enum { FIRST_WINDOW = 8 * 1024, BIG_WINDOW = 128 * 1024 };

static struct stream *stream_new(struct link *link, uint64_t id, enum role role, struct text peer)
{
    struct memory *memory = link->input.memory;
    struct stream *stream = memory_alloc(memory, sizeof *stream);

    if (!stream)
        return NULL;
    if (!radix_insert(&link->streams, memory, id, stream)) {
        memory_free(memory, stream, sizeof *stream);
        return NULL;
    }
    *stream = (struct stream){
        .role = role,
        .input = buffer_new(memory),
        .credit = FIRST_WINDOW,
        .link = link,
        .id = id,
        .window = FIRST_WINDOW,
        .promised = FIRST_WINDOW,
    };
    snprintf(stream->peer, sizeof stream->peer, "%.*s", (int)peer.length, peer.data);
    link->last_stream_id = id;
    return stream;
}

struct stream *streams_begin(struct link *link, enum frame_type type, enum role role,
                             const char *peer)
{
    struct stream *stream = stream_new(link, link->last_stream_id + 1, role, text_of(peer));

    if (stream) {
        link_begin_frame(link, type, stream->id, 1 + strlen(peer));
        buffer_add(&link->output, &(char){(char)role}, 1);
        buffer_add_string(&link->output, peer);
    }
    return stream;
}

enum role frame_role(const struct frame *frame)
{
    unsigned role = take_byte(&(struct decoder){frame->payload, false});
    return role <= ROLE_ADMIN ? role : ROLE_NONE;
}

struct stream *streams_accept(struct link *link, const struct frame *frame)
{
    if (frame->stream_id <= link->last_stream_id || frame->payload.length == 0) {
        link->failure = "a frame made no sense";
        return NULL;
    }
    struct stream *stream =
        stream_new(link, frame->stream_id, frame_role(frame), text_after(frame->payload, 1));
    if (!stream)
        link_add_frame(link, (struct frame){.type = FRAME_CLOSE, .stream_id = frame->stream_id});
    return stream;
}

static void detach(struct stream *stream)
{
    struct link *link = stream->link;

    radix_remove(&link->streams, link->input.memory, stream->id);
    link->spare_window += stream->window - FIRST_WINDOW;
    stream->link = NULL;
}

static void tell_owner(struct stream *stream, const struct frame *frame)
{
    if (stream->on_frame)
        stream->on_frame(stream->owner, frame);
}

static void lose(struct stream *stream)
{
    detach(stream);
    stream->is_lost = true;
    tell_owner(stream, &(struct frame){.type = FRAME_CLOSE});
}

void streams_lose(struct link *link)
{
    for (struct stream *stream; (stream = radix_find_from(&link->streams, 0));)
        lose(stream);
}

/* False if the bytes cannot be kept. */
static bool take_data(struct stream *stream, struct text data)
{
    if (data.length > stream->promised)
        return false;
    buffer_add_text(&stream->input, data);
    stream->promised -= (uint32_t)data.length;
    stream->was_starved |= stream->promised == 0;
    return !stream->input.failed;
}

void streams_deliver(struct link *link, const struct frame *frame)
{
    struct stream *stream = radix_find(&link->streams, frame->stream_id);
    if (!stream)
        return;

    if (frame->type == FRAME_DATA && !take_data(stream, frame->payload)) {
        stream_signal(stream, FRAME_CLOSE, text_of(""));
        lose(stream);
        return;
    }
    if (frame->type == FRAME_CREDIT && frame->payload.length == sizeof(uint32_t))
        stream->credit += get_u32(frame->payload.data);
    else if (frame->type == FRAME_END)
        stream->has_ended = true;
    else if (frame->type == FRAME_CLOSE)
        detach(stream);
    tell_owner(stream, frame);
}

void stream_signal(struct stream *stream, enum frame_type type, struct text payload)
{
    if (stream->link)
        link_add_frame(stream->link, (struct frame){type, stream->id, payload});
}

void stream_signal_role(struct stream *stream, enum frame_type type, enum role role)
{
    stream_signal(stream, type, (struct text){&(char){(char)role}, 1});
}

static void widen(struct stream *stream)
{
    size_t more = BIG_WINDOW - stream->window;

    if (more <= stream->link->spare_window) {
        stream->link->spare_window -= more;
        stream->window = BIG_WINDOW;
    }
}

void stream_consume(struct stream *stream, size_t count)
{
    buffer_consume(&stream->input, count);
    size_t left = buffer_length(&stream->input);
    if (left == 0)
        buffer_free(&stream->input);
    if (!stream->link)
        return;
    if (left == 0 && stream->was_starved)
        widen(stream);

    /* In halves of the window, so that small commands do not cost a frame each. */
    uint32_t due = stream->window - stream->promised - (uint32_t)left;
    if (due >= stream->window / 2) {
        char payload[sizeof due];
        put_u32(payload, due);
        stream->promised += due;
        stream_signal(stream, FRAME_CREDIT, (struct text){payload, sizeof payload});
    }
}

size_t stream_write(struct stream *stream, struct text bytes)
{
    if (!stream->link)
        return bytes.length;

    size_t length = min(bytes.length, stream->credit);
    stream->credit -= (uint32_t)length;
    for (size_t at = 0; at < length; at += FRAME_MAX_PAYLOAD)
        stream_signal(stream, FRAME_DATA,
                      (struct text){bytes.data + at, min(length - at, FRAME_MAX_PAYLOAD)});
    return length;
}

size_t stream_write_vectors(struct stream *stream, const struct iovec *vectors, int count)
{
    size_t written = 0;
    for (int i = 0; i < count; i++)
        written += stream_write(stream, (struct text){vectors[i].iov_base, vectors[i].iov_len});
    return written;
}

void stream_end(struct stream *stream)
{
    if (!stream->has_sent_end)
        stream_signal(stream, FRAME_END, text_of(""));
    stream->has_sent_end = true;
}

void stream_free(struct stream *stream)
{
    struct memory *memory = stream->input.memory;

    stream_signal(stream, FRAME_CLOSE, text_of(""));
    if (stream->link)
        detach(stream);
    buffer_free(&stream->input);
    memory_free(memory, stream, sizeof *stream);
}
