/* The server's certificate, and what it asks of TLS clients. */
#pragma once

#include <stdbool.h>

struct tls;
struct tls_credentials;

/* PEM files. The paths are borrowed. */
struct tls_files {
    const char *certificate, *key;
    const char *client_ca; /* NULL if clients need no certificate */
};

/* NULL, having logged the cause, on failure, which is certain in a build without GnuTLS. */
struct tls *tls_new(struct tls_files files);
void tls_free(struct tls *tls);

/* Whether the certificate was within its dates when it was read. */
bool tls_is_current(const struct tls *tls);

/* Reads the files again, for handshakes to come. A bad file is logged and changes nothing. */
bool tls_reload(struct tls *tls);

/* Gives a gnutls_session_t, before its handshake, the current certificate, the protocol versions
 * and the check of client certificates. The result keeps these alive across reloads, and is to be
 * released when the session ends. NULL if memory ran out. */
struct tls_credentials *tls_configure_session(struct tls *tls, void *session);
void tls_release(struct tls_credentials *credentials);
