/* Lets the scripts of support/script.h run over TLS. */
#pragma once

#include "support/script.h"
#include "tls/certificates.h"

struct tunnel_settings {
    const struct test_certificate *authority; /* that the server's certificate must come from */
    const struct test_certificate *identity;  /* NULL to show none */
    const char *priorities;                   /* NULL for GnuTLS's own */
};

/* Shakes hands on a client that has just connected, and then encrypts all that it says. Shutting
 * down its writing sends a close_notify. NULL if the handshake fails; in TLS 1.3 the server's
 * refusal of a client's certificate only shows later, as a close. */
struct test_client *tunnel_open(struct test_client *client, struct tunnel_settings settings);

enum visit { VISIT_REFUSED, VISIT_FULL_HANDSHAKE, VISIT_RESUMED };

/* Shakes hands on a new connection, offering `session` unless it is empty, and sends `request`. If
 * an answer comes, `session` becomes the one to offer next. */
enum visit tunnel_visit(int port, struct tunnel_settings settings, gnutls_datum_t *session,
                        const char *request);

/* A server with a plain port and one for TLS, and the certificates that they take. */
struct tls_server {
    struct test_server *server;
    int tls_port;
    struct test_certificate *authority, *certificate;
};

/* In the flags, $AUTHORITY is the file of the authority. */
struct tls_server tls_server_start(const char *flags);
/* Fails the test unless the handshake succeeds. */
struct test_client *dial_tls(const struct tls_server *tls);
