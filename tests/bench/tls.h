/* The client side of TLS: tls.c on GnuTLS, or no_tls.c in a build without it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct tls;

/* Writes a new key, P-256 or RSA of 4,096 bits, and its self-signed certificate. Without GnuTLS,
 * ends the trial as n/a. */
void tls_make_certificate(const char *certificate_path, const char *key_path, bool is_rsa);

/* Begins a handshake on a blocking socket. All connections trust only the first one's certificate.
 * One that resumes offers the session of the last such connection to be closed. */
struct tls *tls_begin(int fd, const char *certificate_path, bool resumes);
/* Waits for the rest of it. */
void tls_finish(struct tls *tls);
/* Leaves the socket open. */
void tls_close(struct tls *tls);

/* Like send(2) and recv(2), one record at a time. */
ssize_t tls_send(struct tls *tls, const void *data, size_t size);
ssize_t tls_receive(struct tls *tls, void *data, size_t size);
