/* The client's side of TLS. The build links tls.c, or tls_absent.c if it has no GnuTLS. */
#pragma once

#include "endpoint.h"

#include <sys/types.h>

struct tls;

/* Does the handshake on the non-blocking socket, which stays the caller's. On failure returns NULL
 * and fills `error`. */
struct tls *tls_open(const struct endpoint *endpoint, int fd, char error[static ERROR_SIZE]);
void tls_close(struct tls *tls);

/* Like send and recv: -1 with errno EAGAIN to wait for the socket, or with `reason` set. After
 * EAGAIN, the next send must start with the same bytes. */
ssize_t tls_send(struct tls *tls, const void *bytes, size_t size, const char **reason);
ssize_t tls_receive(struct tls *tls, void *bytes, size_t size, const char **reason);
