/* The server's certificate, what it asks of TLS clients, and the thread for their handshakes. */
#pragma once

#include <ev.h>
#include <stdbool.h>

struct tls;

/* PEM files. The paths are borrowed. */
struct tls_files {
    const char *certificate, *key;
    const char *client_ca; /* NULL if clients need no certificate */
};

/* NULL, having logged the cause, on failure, which is certain in a build without GnuTLS. */
struct tls *tls_new(struct tls_files files);
/* Must come before any handshake or reload. Logs the cause of a failure. */
bool tls_start(struct tls *tls, struct ev_loop *loop);
/* Must come after the last connection has closed, and before the loop is destroyed. */
void tls_free(struct tls *tls);

/* Whether the certificate was within its dates when it was first read. */
bool tls_is_current(const struct tls *tls);

/* Has the thread read the files again, and logs how that went. They then apply to new handshakes,
 * and no earlier session can be resumed. A bad file changes nothing. */
void tls_reload(struct tls *tls);
