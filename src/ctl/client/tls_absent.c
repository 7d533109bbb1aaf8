/* Replaces tls.c in a build without GnuTLS. */
#include "tls.h"

#include <stdio.h>
#include <stdlib.h>

struct tls *tls_open(const struct endpoint *endpoint, int fd, char error[static ERROR_SIZE])
{
    snprintf(error, ERROR_SIZE, "this build has no TLS: rebuild it with libgnutls28-dev installed");
    return NULL;
}

/* No session is ever opened, so nothing calls the rest. */

void tls_close(struct tls *tls)
{
    abort();
}

ssize_t tls_send(struct tls *tls, const void *bytes, size_t size, const char **reason)
{
    abort();
}

ssize_t tls_receive(struct tls *tls, void *bytes, size_t size, const char **reason)
{
    abort();
}
