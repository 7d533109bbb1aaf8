/* GnuTLS would make two system calls to read each record and one to write it. So it reads from and
 * writes to memory here, and the socket is used once for many records.
 *
 * A handshake goes in steps: the loop reads what the peer has sent, the TLS thread works out the
 * answer, and the loop sends that. While the thread has a step, the session is the thread's. */
#include "tls_stream.h"

#include "base/buffer.h"
#include "tls_handshake.h"

#include <assert.h>
#include <errno.h>
#include <sys/socket.h>

enum {
    RECORDS_PER_SEND = 8,
    HANDSHAKE_READ_SIZE = 4096,
    /* About what GnuTLS holds, beyond TLS_STATE_SIZE, in the middle of each. */
    HANDSHAKE_STATE_SIZE = 6 * 1024,
    UNFINISHED_RECORD_SIZE = 2 * TLS_RECORD_SIZE,
};

struct tls_stream {
    struct tls *tls;          /* NULL on a link between servers */
    gnutls_session_t session; /* NULL until the peer has sent something */
    struct tls_credentials *credentials;
    /* The step that is under way. The last one stays until the rest of its input has been read. */
    struct tls_step *step;
    void (*wake)(void *owner);
    void *owner;
    struct text received; /* empty outside tls_stream_receive */
    struct buffer unsent;
    uint32_t unfinished; /* what GnuTLS holds of a handshake or a record that is still arriving */
    int fd;
    bool speaks_first, is_busy, is_established;
};

static ssize_t pull(void *owner, void *to, size_t size)
{
    return tls_pull(&((struct tls_stream *)owner)->received, to, size);
}

static ssize_t push(void *owner, const void *bytes, size_t size)
{
    struct tls_stream *stream = owner;

    buffer_add(&stream->unsent, bytes, size);
    if (!stream->unsent.failed)
        return (ssize_t)size;
    errno = ENOMEM;
    return -1;
}

/* False if the connection has failed. */
static bool flush(struct tls_stream *stream)
{
    struct text unsent = buffer_text(&stream->unsent);
    if (unsent.length == 0)
        return true;

    ssize_t count = send(stream->fd, unsent.data, unsent.length, MSG_NOSIGNAL);
    if (count < 0)
        return !socket_has_failed(count);
    buffer_consume(&stream->unsent, (size_t)count);
    if (buffer_length(&stream->unsent) == 0)
        buffer_free(&stream->unsent);
    return true;
}

struct tls_stream *tls_stream_new(struct tls *tls, struct memory *memory, int fd,
                                  void (*wake)(void *owner), void *owner)
{
    struct tls_stream *stream = memory_alloc(memory, sizeof *stream);
    if (stream) {
        *stream = (struct tls_stream){
            .tls = tls, .wake = wake, .owner = owner, .unsent = buffer_new(memory), .fd = fd};
        memory_count_foreign(memory, TLS_STATE_SIZE);
    }
    return stream;
}

static void close_session(gnutls_session_t session, struct tls_credentials *credentials,
                          struct tls_step *step)
{
    if (session)
        gnutls_deinit(session);
    if (credentials)
        tls_release(credentials);
    tls_step_free(step);
}

void tls_stream_free(struct tls_stream *stream)
{
    if (stream->is_established)
        gnutls_bye(stream->session, GNUTLS_SHUT_WR);
    flush(stream);
    if (stream->is_busy && !tls_thread_withdraw(tls_thread_of(stream->tls), &stream->step->task))
        stream->step->stream = NULL; /* finish_step closes the session */
    else
        close_session(stream->session, stream->credentials, stream->step);
    buffer_free(&stream->unsent);
    memory_count_foreign(stream->unsent.memory, -TLS_STATE_SIZE);
    memory_free(stream->unsent.memory, stream, sizeof *stream);
}

/* Without GNUTLS_ENABLE_EARLY_DATA, no command is taken that could be a replay. */
static bool open_session(struct tls_stream *stream, unsigned flags)
{
    gnutls_session_t session;

    if (gnutls_init(&session, flags | GNUTLS_NONBLOCK) < 0)
        return false;
    gnutls_handshake_set_timeout(session, 0);
    stream->session = session;
    stream->unfinished = HANDSHAKE_STATE_SIZE;
    return true;
}

struct tls_stream *tls_stream_new_keyed(struct tls_key *key, bool is_client, struct memory *memory,
                                        int fd)
{
    struct tls_stream *stream = tls_stream_new(NULL, memory, fd, NULL, NULL);
    if (!stream)
        return NULL;

    stream->speaks_first = is_client;
    if (open_session(stream, (is_client ? GNUTLS_CLIENT : GNUTLS_SERVER) | GNUTLS_NO_TICKETS) &&
        tls_key_configure_session(key, stream->session, is_client))
        return stream;
    tls_stream_free(stream);
    return NULL;
}

static void finish_step(struct tls_task *task)
{
    struct tls_step *step = container_of(task, struct tls_step, task);

    if (step->stream) {
        step->stream->is_busy = false;
        step->stream->wake(step->stream->owner);
    } else {
        close_session(step->session, step->credentials, step);
    }
}

/* False if memory ran out. */
static bool begin_step(struct tls_stream *stream, struct text input)
{
    bool is_first = !stream->session;

    if (is_first && !(open_session(stream, GNUTLS_SERVER | GNUTLS_NO_AUTO_SEND_TICKET) &&
                      (stream->credentials = tls_configure_session(stream->tls, stream->session))))
        return false;
    struct tls_step *step = stream->step = tls_step_new(stream->session, stream->tls, input);
    if (!step)
        return false;

    /* Links are few, and need no signature. */
    if (!stream->tls) {
        step->task.run(&step->task);
        return true;
    }
    step->stream = stream;
    step->credentials = stream->credentials;
    step->task.finish = finish_step;
    stream->is_busy = true;
    /* In a burst, the handshakes that have begun finish first. */
    tls_thread_submit(tls_thread_of(stream->tls), &step->task, !is_first);
    return true;
}

static void drop_step(struct tls_stream *stream)
{
    tls_step_free(stream->step);
    stream->step = NULL;
}

/* As for tls_stream_shake_hands. */
static bool end_step(struct tls_stream *stream, const char **cause)
{
    const struct tls_step *step = stream->step;

    if (step->output)
        buffer_add(&stream->unsent, step->output, step->output_length);
    *cause = stream->unsent.failed ? "out of memory" : step->failure;
    if (*cause)
        return false;
    flush(stream); /* if the peer has gone, its commands are still to be read */

    if (step->is_last) {
        gnutls_transport_set_ptr(stream->session, stream);
        gnutls_transport_set_pull_function(stream->session, pull);
        gnutls_transport_set_push_function(stream->session, push);
        stream->is_established = true;
        stream->unfinished = 0;
    }
    if (step->input.length == 0)
        drop_step(stream);
    return true;
}

bool tls_stream_shake_hands(struct tls_stream *stream, const char **cause)
{
    char input[HANDSHAKE_READ_SIZE];

    if (!stream->step) {
        struct read_result read =
            read_result_of(recv(stream->fd, input, sizeof input, 0), sizeof input);
        *cause = NULL;
        if (read.is_at_end || read.failed)
            return false;
        if (read.length == 0 && !stream->speaks_first)
            return true;

        stream->speaks_first = false;
        stream->unfinished += (uint32_t)read.length;
        *cause = "out of memory";
        if (!begin_step(stream, (struct text){input, read.length}))
            return false;
    }
    return stream->is_busy || end_step(stream, cause);
}

bool tls_stream_is_busy(const struct tls_stream *stream)
{
    return stream->is_busy;
}

bool tls_stream_is_established(const struct tls_stream *stream)
{
    return stream->is_established;
}

struct read_result tls_stream_receive(struct tls_stream *stream, char *to, size_t size)
{
    char encrypted[TLS_MAX_READ];
    struct read_result read = {.is_full = true};

    assert(stream->is_established && size <= sizeof encrypted);
    if (stream->step) {
        stream->received = stream->step->input;
    } else {
        read = read_result_of(recv(stream->fd, encrypted, size, 0), size);
        stream->received = (struct text){encrypted, read.length};
    }

    /* GNUTLS_E_AGAIN also follows a record that held no data, such as a key update. */
    for (read.length = 0; stream->received.length > 0;) {
        size_t room = size + TLS_RECORD_SIZE - read.length;
        ssize_t count = gnutls_record_recv(stream->session, to + read.length, room);
        stream->unfinished = count > 0 ? 0 : UNFINISHED_RECORD_SIZE;
        if (count > 0) {
            read.length += (size_t)count;
        } else if (count != GNUTLS_E_AGAIN && count != GNUTLS_E_WARNING_ALERT_RECEIVED) {
            /* A request to renegotiate ends up here too. */
            read = (struct read_result){read.length, .is_at_end = true, .failed = count < 0};
            break;
        }
    }
    stream->received = (struct text){0};
    if (stream->step)
        drop_step(stream);
    return read;
}

/* Copies from the vectors, starting `offset` bytes in, until the record is full. */
static size_t gather(char *record, const struct iovec *vectors, int count, size_t offset)
{
    size_t length = 0;
    for (int i = 0; i < count && length < TLS_RECORD_SIZE; i++) {
        size_t skipped = min(offset, vectors[i].iov_len);
        size_t left = vectors[i].iov_len - skipped, room = TLS_RECORD_SIZE - length;
        size_t copied = min(left, room);
        memcpy(record + length, (const char *)vectors[i].iov_base + skipped, copied);
        offset -= skipped;
        length += copied;
    }
    return length;
}

ssize_t tls_stream_send(struct tls_stream *stream, const struct iovec *vectors, int count,
                        bool one_record)
{
    char record[TLS_RECORD_SIZE];
    size_t taken = 0, length;

    if (tls_stream_has_unsent(stream))
        return flush(stream) ? 0 : -1;
    while (taken < (one_record ? 1 : RECORDS_PER_SEND) * sizeof record &&
           (length = gather(record, vectors, count, taken)) > 0) {
        ssize_t sent = gnutls_record_send(stream->session, record, length);
        if (sent < 0)
            return -1;
        taken += (size_t)sent;
    }
    return flush(stream) ? (ssize_t)taken : -1;
}

bool tls_stream_has_unsent(const struct tls_stream *stream)
{
    return buffer_length(&stream->unsent) > 0;
}

size_t tls_stream_buffered(const struct tls_stream *stream)
{
    return stream->unsent.capacity + stream->unfinished;
}
