/* Linked in place of the files that use GnuTLS, when that is not there. As tls_new fails,
 * nothing else here is ever reached. */
#include "base/log.h"
#include "tls_stream.h"

#include <stdlib.h>

struct tls *tls_new(struct tls_files files)
{
    log_line("this build has no TLS: install libgnutls28-dev and build again");
    return NULL;
}

/* clang-format off */
void tls_free(struct tls *tls) { abort(); }
bool tls_is_current(const struct tls *tls) { abort(); }
bool tls_start(struct tls *tls, struct ev_loop *loop) { abort(); }
void tls_reload(struct tls *tls) { abort(); }
struct tls_stream *tls_stream_new(struct tls *tls, struct memory *memory, int fd, void (*wake)(void *owner), void *owner) { abort(); }
struct tls_stream *tls_stream_new_keyed(struct tls_key *key, bool is_client, struct memory *memory, int fd) { abort(); }
struct tls_key *tls_key_new(struct text secret) { abort(); }
void tls_key_free(struct tls_key *key) { abort(); }
void tls_stream_free(struct tls_stream *stream) { abort(); }
bool tls_stream_shake_hands(struct tls_stream *stream, const char **cause) { abort(); }
bool tls_stream_is_busy(const struct tls_stream *stream) { abort(); }
bool tls_stream_is_established(const struct tls_stream *stream) { abort(); }
struct read_result tls_stream_receive(struct tls_stream *stream, char *to, size_t size) { abort(); }
ssize_t tls_stream_send(struct tls_stream *stream, const struct iovec *vectors, int count, bool one_record) { abort(); }
size_t tls_stream_buffered(const struct tls_stream *stream) { abort(); }
bool tls_stream_has_unsent(const struct tls_stream *stream) { abort(); }
/* clang-format on */
