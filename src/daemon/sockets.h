/* Opens the protocol's listening sockets, from the flags or from systemd, and checks that the flags
 * for TLS and Unix sockets fit them. */
#pragma once

#include "base/buffer.h"
#include "net/listen.h"
#include "options.h"

struct sockets {
    struct listen_set set;
    bool are_inherited; /* from systemd, in place of -l and -p */
    bool are_default;   /* the plain one is on 127.0.0.1 for want of -l */
};

/* Logs the cause of a failure. Either way, listen_close follows. */
bool sockets_open(struct sockets *sockets, const struct options *options);

/* Adds "listening on ...". */
void sockets_describe(const struct sockets *sockets, struct buffer *line);
