/* The open connections, queued by state, and what they share. */
#pragma once

#include "hangups.h"
#include "net/server.h"
#include "peer_log.h"
#include "tls_stream.h"
#include "unauthenticated.h"

/* What a connection waits for. The usual round is IDLE, READY, ACTIVE, REPLYING, ACTIVE, IDLE. */
enum connection_state {
    CONNECTION_IDLE,        /* its socket, or the engine */
    CONNECTION_STALLED,     /* the same, while it holds buffers */
    CONNECTION_HUNG_UP,     /* its turn to run, which comes before any other's */
    CONNECTION_READY,       /* its turn to run */
    CONNECTION_HANDSHAKING, /* the TLS thread, to do a step of its handshake */
    CONNECTION_ACTIVE,      /* nothing: it is having a turn */
    CONNECTION_CLOSING,     /* its turn to send, early because it will free a place */
    CONNECTION_REPLYING,    /* its turn to send */
    CONNECTION_COMMITTING,  /* the journal, to commit what its replies acknowledge */
    CONNECTION_THROTTLED,   /* memory, to go on with a long reply */
    CONNECTION_EVICTED,     /* to be closed for the memory that it holds */
    CONNECTION_STATE_COUNT,
};

enum {
    READ_SIZE = 64 * 1024,
    /* While the service is short of buffers. */
    SHORT_READ_SIZE = 512,
};

struct pool {
    struct ev_loop *loop;
    struct service *service;
    struct server_settings settings;
    struct peer_log log;
    nanos last_refusal_logged;
    struct hangups hangups;
    struct unauthenticated unauthenticated;
    struct request_taker requests;

    /* Only connection.c changes these. */
    struct list queues[CONNECTION_STATE_COUNT];
    uint32_t counts[CONNECTION_STATE_COUNT];
    uint32_t count, tls_count;
    size_t stalled_bytes; /* the buffers of the stalled connections */

    /* Every read lands here, after room for a line that began earlier. So an idle connection owns
     * no buffer. */
    char scratch[COMMAND_MAX_LONG_LINE + READ_SIZE + TLS_RECORD_SIZE];
};
