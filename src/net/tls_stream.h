/* TLS on one socket. Nothing here blocks, and no input is left waiting inside the library,
 * where it would raise no event. */
#pragma once

#include "base/memory.h"
#include "net/tls.h"
#include "net/tls_key.h"
#include "read_result.h"

#include <sys/uio.h>

enum {
    TLS_RECORD_SIZE = 16 * 1024,
    TLS_MAX_READ = 64 * 1024,
    /* About what GnuTLS keeps for an idle connection. It counts toward the memory limit. */
    TLS_STATE_SIZE = 12 * 1024,
};

struct tls_stream;

/* The socket stays the caller's. `wake` is called when the stream is no longer busy. NULL if memory
 * ran out. */
struct tls_stream *tls_stream_new(struct tls *tls, struct memory *memory, int fd,
                                  void (*wake)(void *owner), void *owner);
/* The same for either end of a link between servers, with their key in place of certificates.
 * Such a stream is never busy. */
struct tls_stream *tls_stream_new_keyed(struct tls_key *key, bool is_client, struct memory *memory,
                                        int fd);
/* Says goodbye to the peer, if the socket will take that. */
void tls_stream_free(struct tls_stream *stream);

/* Call it when the socket is readable, and after `wake`. False if the handshake has failed;
 * `*cause` then says why, or is NULL if the peer just left. Once it has succeeded, call
 * tls_stream_receive without waiting for the socket: the peer's first data may have been read
 * already. */
bool tls_stream_shake_hands(struct tls_stream *stream, const char **cause);
/* Whether the TLS thread has a step of its handshake. It reads nothing meanwhile. */
bool tls_stream_is_busy(const struct tls_stream *stream);
bool tls_stream_is_established(const struct tls_stream *stream);

/* Reads up to `size` bytes, at most TLS_MAX_READ, and decrypts every record that they complete. So
 * `to` needs room for TLS_RECORD_SIZE more than that. */
struct read_result tls_stream_receive(struct tls_stream *stream, char *to, size_t size);

/* Encrypts the first of these bytes, unless earlier ones are still unsent, and returns how many it
 * took. They go to the socket in one call. -1 if the connection has failed. */
ssize_t tls_stream_send(struct tls_stream *stream, const struct iovec *vectors, int count,
                        bool one_record);
/* If so, call tls_stream_send again once the socket is writable, even with nothing to add. */
bool tls_stream_has_unsent(const struct tls_stream *stream);

/* The memory that it holds beyond TLS_STATE_SIZE: unsent records, and unfinished input. */
size_t tls_stream_buffered(const struct tls_stream *stream);
