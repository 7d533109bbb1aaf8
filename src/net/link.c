#include "link.h"

#include "base/codec.h"
#include "net/turn.h"
#include "system/socket_option.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FRAME_HEAD_SIZE = 1 + 8 + 4,
    READS_PER_TURN = 4,
    READS_BEFORE_CLOSE = 16,
    /* An output buffer that a burst has made bigger than this is not kept. */
    KEPT_OUTPUT_SIZE = 256 * 1024,
    MAX_HANDSHAKE_TICKS = 3 * 4,
    MAX_SILENT_TICKS = 10 * 4,
};

static void on_socket(struct ev_loop *loop, ev_io *watcher, int events)
{
    container_of(watcher, struct link, watcher)->has_news = true;
}

struct link *link_new(struct ev_loop *loop, const struct service *service, struct tls_key *key,
                      int fd, enum link_end end)
{
    struct memory *memory = service->engine->memory;
    struct link *link = malloc(sizeof *link);
    struct tls_stream *tls =
        link ? tls_stream_new_keyed(key, end == LINK_CALLER, memory, fd) : NULL;

    if (!tls) {
        free(link);
        close(fd);
        return NULL;
    }
    *link = (struct link){
        .loop = loop,
        .tls = tls,
        .input = buffer_new(memory),
        .output = buffer_new(memory),
        .is_connecting = end == LINK_CALLER,
        .spare_window = service_buffer_budget(service) / 8,
    };
    ev_io_init(&link->watcher, on_socket, fd, link->is_connecting ? EV_WRITE : EV_READ);
    ev_io_start(loop, &link->watcher);
    return link;
}

void link_free(struct link *link)
{
    int fd = link->watcher.fd;
    char unread[TLS_MAX_READ];

    assert(!radix_find_from(&link->streams, 0));
    ev_io_stop(link->loop, &link->watcher);
    tls_stream_free(link->tls);
    /* Unread input would reset the connection, which can cost the other end its last frames. */
    for (int i = 0; i < READS_BEFORE_CLOSE && recv(fd, unread, sizeof unread, 0) > 0; i++)
        continue;
    close(fd);
    buffer_free(&link->input);
    buffer_free(&link->output);
    free(link);
}

static void note_closed(struct link *link)
{
    link->failure = "it was closed";
    link->peer_is_gone = true;
}

static void finish_connecting(struct link *link)
{
    int error = socket_option_get(link->watcher.fd, SO_ERROR);

    link->is_connecting = false;
    link->failure = error ? strerror(error) : NULL;
    link->peer_is_gone = error == ECONNREFUSED || error == ECONNRESET;
}

static void shake_hands(struct link *link)
{
    const char *cause;

    if (tls_stream_shake_hands(link->tls, &cause))
        return;
    if (cause)
        link->failure = "the other end does not have the queue's key";
    else
        note_closed(link);
}

/* False if the socket has no more. */
static bool read_some(struct link *link)
{
    char *to = buffer_reserve(&link->input, TLS_MAX_READ + TLS_RECORD_SIZE);
    if (!to) {
        link->failure = "out of memory";
        return false;
    }

    struct read_result read = tls_stream_receive(link->tls, to, TLS_MAX_READ);
    buffer_commit(&link->input, to + read.length);
    if (read.length > 0)
        link->silent_ticks = 0;
    if (read.failed || read.is_at_end)
        note_closed(link);
    return read.is_full && !link->failure;
}

void link_receive(struct link *link)
{
    if (link->has_news && link->is_connecting)
        finish_connecting(link);
    if (!link->has_news || link->failure)
        return;
    link->has_news = false;
    if (!link_is_established(link))
        shake_hands(link);
    if (!link_is_established(link))
        return;
    for (int i = 0; i < READS_PER_TURN && read_some(link); i++)
        continue;
}

bool link_take_frame(struct link *link, struct frame *frame)
{
    struct text input = buffer_text(&link->input);
    if (input.length < FRAME_HEAD_SIZE)
        return false;

    uint32_t length = get_u32(input.data + 1 + 8);
    if (length > FRAME_MAX_PAYLOAD) {
        link->failure = "a frame was too long";
        return false;
    }
    if (input.length - FRAME_HEAD_SIZE < length)
        return false;
    *frame = (struct frame){
        .type = (unsigned char)input.data[0],
        .stream_id = get_u64(input.data + 1),
        .payload = {input.data + FRAME_HEAD_SIZE, length},
    };
    buffer_consume(&link->input, FRAME_HEAD_SIZE + length);
    return true;
}

void link_begin_frame(struct link *link, enum frame_type type, uint64_t stream_id, size_t length)
{
    char *to = buffer_reserve(&link->output, FRAME_HEAD_SIZE + length);

    assert(length <= FRAME_MAX_PAYLOAD);
    if (to)
        buffer_commit(&link->output, put_u32(put_u64(put_byte(to, type), stream_id), length));
}

void link_add_frame(struct link *link, struct frame frame)
{
    link_begin_frame(link, frame.type, frame.stream_id, frame.payload.length);
    if (frame.payload.length > 0)
        buffer_add_text(&link->output, frame.payload);
}

/* False if the socket will take no more for now. */
static bool send_some(struct link *link)
{
    struct text output = buffer_text(&link->output);
    struct iovec vector = {(void *)output.data, link_is_established(link) ? output.length : 0};

    if (vector.iov_len == 0 && !tls_stream_has_unsent(link->tls))
        return false;
    ssize_t taken = tls_stream_send(link->tls, &vector, 1, false);
    if (taken < 0) {
        note_closed(link);
        return false;
    }
    buffer_consume(&link->output, (size_t)taken);
    return !tls_stream_has_unsent(link->tls);
}

void link_send(struct link *link)
{
    if (link->output.failed)
        link->failure = "out of memory";
    if (link->failure || link->is_connecting)
        return;
    while (send_some(link))
        continue;
    if (buffer_length(&link->output) == 0 && link->output.capacity > KEPT_OUTPUT_SIZE)
        buffer_free(&link->output);

    turn_watch(link->loop, &link->watcher,
               EV_READ | (tls_stream_has_unsent(link->tls) ? EV_WRITE : 0));
}

void link_tick(struct link *link)
{
    if (++link->silent_ticks > (link_is_established(link) ? MAX_SILENT_TICKS : MAX_HANDSHAKE_TICKS))
        link->failure = "it did not answer";
}
