/* The client side of TLS: tls.c on GnuTLS, or no_tls.c in a build without it. */
#pragma once

#include <sys/types.h>

struct tls;

/* Writes a new key and its self-signed certificate. Without GnuTLS, ends the trial as n/a. */
void tls_make_certificate(const char *certificate_path, const char *key_path);

/* Shakes hands on a blocking socket, trusting only that certificate. */
struct tls *tls_open(int fd, const char *certificate_path);
/* Like send(2) and recv(2), one record at a time. */
ssize_t tls_send(struct tls *tls, const void *data, size_t size);
ssize_t tls_receive(struct tls *tls, void *data, size_t size);
