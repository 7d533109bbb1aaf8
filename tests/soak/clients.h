/* The clients of the soak. Each is a process that makes one connection, plays its role for a second
 * or so, and exits with 0 unless the server has done wrong. */
#pragma once

#include "ledger.h"
#include "support/rng.h"
#include "tls/tunnel.h"

struct soak {
    struct ledger *ledger;
    struct tls_server tls;
    int http_port;
    const char *directory;
    struct rng rng;
};

enum { CLIENT_COUNT = 14 };

/* Starts the client for a seat, from 0 to CLIENT_COUNT - 1. */
pid_t client_start(struct soak *soak, int seat);
