/* Where a server is, and how to reach it. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>

enum { ERROR_SIZE = 512, TOKEN_SIZE = 1000 };

struct endpoint {
    char name[300];   /* for messages */
    const char *path; /* of a Unix socket, or NULL */
    char host[256], port[6];
    nanos timeout; /* how long the server may stay silent, or NEVER */
    char token[TOKEN_SIZE];

    bool tls, tls_insecure;
    const char *tls_ca, *tls_cert, *tls_key; /* files, or NULL */
};

/* Reads HOST, HOST:PORT, :PORT or [IPV6]:PORT, perhaps after tls:, or unix:PATH. Borrows
 * `address`. */
bool endpoint_parse(struct endpoint *endpoint, const char *address);

/* Takes the token from `file` or, if that is NULL, from $BEANSTALKD_TOKEN. Ends the program if it
 * is unusable. */
void endpoint_load_token(struct endpoint *endpoint, const char *file);

/* A connected socket, non-blocking and closed on exec, or -1 and the reason. */
int endpoint_connect(const struct endpoint *endpoint, const char **reason);
