/* GnuTLS would make two system calls to read each record and one to write it. So it reads from and
 * writes to memory here, and the socket is used once for many records. */
#include "tls_stream.h"

#include "base/buffer.h"

#include <assert.h>
#include <errno.h>
#include <gnutls/gnutls.h>
#include <sys/socket.h>

enum {
    RECORDS_PER_SEND = 8,
    /* A handshake that comes in thousands of tiny records is spread over many turns. */
    READS_PER_HANDSHAKE_STEP = 32,
    /* About what GnuTLS holds, beyond TLS_STATE_SIZE, in the middle of each. */
    HANDSHAKE_STATE_SIZE = 6 * 1024,
    UNFINISHED_RECORD_SIZE = 2 * TLS_RECORD_SIZE,
};

struct tls_stream {
    struct tls *tls;
    gnutls_session_t session; /* NULL until the peer has sent something */
    struct tls_credentials *credentials;
    struct text received; /* empty outside tls_stream_receive */
    struct buffer unsent;
    uint32_t unfinished; /* what GnuTLS holds of a handshake or a record that is still arriving */
    int fd;
    uint8_t reads_left; /* in this step of the handshake */
    bool is_established;
};

static ssize_t pull(void *owner, void *to, size_t size)
{
    struct tls_stream *stream = owner;

    /* A handshake takes just what it needs, which leaves the first commands in the socket. */
    if (!stream->is_established && stream->reads_left > 0) {
        stream->reads_left--;
        ssize_t count = recv(stream->fd, to, size, 0);
        stream->unfinished += count > 0 ? (uint32_t)count : 0;
        return count;
    }
    if (stream->received.length == 0) {
        errno = EAGAIN;
        return -1;
    }
    size = min(size, stream->received.length);
    memcpy(to, stream->received.data, size);
    stream->received = text_after(stream->received, size);
    return (ssize_t)size;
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

struct tls_stream *tls_stream_new(struct tls *tls, struct memory *memory, int fd)
{
    struct tls_stream *stream = memory_alloc(memory, sizeof *stream);
    if (stream) {
        *stream = (struct tls_stream){.tls = tls, .unsent = buffer_new(memory), .fd = fd};
        memory_count_foreign(memory, TLS_STATE_SIZE);
    }
    return stream;
}

void tls_stream_free(struct tls_stream *stream)
{
    if (stream->is_established)
        gnutls_bye(stream->session, GNUTLS_SHUT_WR);
    flush(stream);
    if (stream->session)
        gnutls_deinit(stream->session);
    if (stream->credentials)
        tls_release(stream->credentials);
    buffer_free(&stream->unsent);
    memory_count_foreign(stream->unsent.memory, -TLS_STATE_SIZE);
    memory_free(stream->unsent.memory, stream, sizeof *stream);
}

/* `end` is GNUTLS_SERVER or GNUTLS_CLIENT. */
static bool open_session(struct tls_stream *stream, unsigned end)
{
    gnutls_session_t session;

    /* Without tickets, a reload's new authorities apply to every connection after it. */
    if (gnutls_init(&session, end | GNUTLS_NONBLOCK | GNUTLS_NO_TICKETS) < 0)
        return false;
    gnutls_transport_set_ptr(session, stream);
    gnutls_transport_set_pull_function(session, pull);
    gnutls_transport_set_push_function(session, push);
    gnutls_handshake_set_timeout(session, 0);
    stream->session = session;
    stream->unfinished = HANDSHAKE_STATE_SIZE;
    return true;
}

static bool start_session(struct tls_stream *stream)
{
    if (open_session(stream, GNUTLS_SERVER))
        stream->credentials = tls_configure_session(stream->tls, stream->session);
    return stream->credentials;
}

struct tls_stream *tls_stream_new_keyed(struct tls_key *key, bool is_client, struct memory *memory,
                                        int fd)
{
    struct tls_stream *stream = tls_stream_new(NULL, memory, fd);

    if (!stream || (open_session(stream, is_client ? GNUTLS_CLIENT : GNUTLS_SERVER) &&
                    tls_key_configure_session(key, stream->session, is_client)))
        return stream;
    tls_stream_free(stream);
    return NULL;
}

static const char *explain(const struct tls_stream *stream, int error)
{
    if (error == GNUTLS_E_PREMATURE_TERMINATION || error == GNUTLS_E_PULL_ERROR)
        return NULL; /* as a load balancer's probe does */
    if (error == GNUTLS_E_NO_CERTIFICATE_FOUND || error == GNUTLS_E_CERTIFICATE_REQUIRED)
        return "the client sent no certificate";
    if (error == GNUTLS_E_UNEXPECTED_PACKET_LENGTH || error == GNUTLS_E_RECORD_OVERFLOW ||
        error == GNUTLS_E_UNEXPECTED_PACKET)
        return "the client does not speak TLS";
    if (error == GNUTLS_E_FATAL_ALERT_RECEIVED &&
        gnutls_alert_get_name(gnutls_alert_get(stream->session)))
        return gnutls_alert_get_name(gnutls_alert_get(stream->session));
    if (error != GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR)
        return gnutls_strerror(error);

    unsigned status = gnutls_session_get_verify_cert_status(stream->session);
    if (status & GNUTLS_CERT_SIGNER_NOT_FOUND)
        return "the client's certificate is not from a trusted authority";
    if (status & (GNUTLS_CERT_EXPIRED | GNUTLS_CERT_NOT_ACTIVATED))
        return "the client's certificate has expired, or is not valid yet";
    if (status & GNUTLS_CERT_PURPOSE_MISMATCH)
        return "the client's certificate is not meant for a TLS client";
    return "the client's certificate is not valid";
}

bool tls_stream_shake_hands(struct tls_stream *stream, const char **cause)
{
    *cause = "out of memory";
    if (!stream->session && !start_session(stream))
        return false;

    stream->reads_left = READS_PER_HANDSHAKE_STEP;
    int result = gnutls_handshake(stream->session);
    stream->is_established = result == GNUTLS_E_SUCCESS;
    if (stream->is_established)
        stream->unfinished = 0;
    if (!gnutls_error_is_fatal(result))
        return true;
    gnutls_alert_send_appropriate(stream->session, result);
    *cause = explain(stream, result);
    return false;
}

bool tls_stream_is_established(const struct tls_stream *stream)
{
    return stream->is_established;
}

struct read_result tls_stream_receive(struct tls_stream *stream, char *to, size_t size)
{
    char encrypted[TLS_MAX_READ];

    assert(stream->is_established && size <= sizeof encrypted);
    ssize_t count = recv(stream->fd, encrypted, size, 0);
    struct read_result read = read_result_of(count, size);
    stream->received = (struct text){encrypted, read.length};

    /* GNUTLS_E_AGAIN also follows a record that held no data, such as a key update. */
    for (read.length = 0; stream->received.length > 0;) {
        size_t room = size + TLS_RECORD_SIZE - read.length;
        count = gnutls_record_recv(stream->session, to + read.length, room);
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
