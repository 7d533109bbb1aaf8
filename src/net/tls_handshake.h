/* One step of a TLS handshake: it takes the bytes that the peer has sent, and makes those to send
 * back. It uses no socket, and memory only from malloc, so that it can run on the TLS thread. */
#pragma once

#include "base/text.h"
#include "tls_session.h"

#include <sys/types.h>

struct tls_step {
    struct tls_task task;
    gnutls_session_t session;
    const struct tls *tls; /* NULL on a link between servers */

    /* For the task's `finish`. If `stream` is NULL, the step owns the session and these. */
    struct tls_stream *stream;
    struct tls_credentials *credentials;

    /* The outcome. */
    char *output;
    size_t output_length;
    struct text input;   /* after the last step, the start of the peer's data */
    bool is_last;        /* the handshake has succeeded */
    const char *failure; /* why it has failed, or NULL */

    char bytes[];
};

/* Copies the input. NULL if memory ran out. */
struct tls_step *tls_step_new(gnutls_session_t session, const struct tls *tls, struct text input);
/* Takes NULL too. */
void tls_step_free(struct tls_step *step);

/* Takes from the front of `input`, and answers as recv would. For GnuTLS's pull functions. */
ssize_t tls_pull(struct text *input, void *to, size_t size);
