/* What the parts of the server share. */
#pragma once

#include "acceptor.h"
#include "hangups.h"
#include "net/server.h"
#include "patrol.h"
#include "peer_log.h"
#include "strangers.h"
#include "tls_stream.h"

enum {
    READ_SIZE = 64 * 1024,
    /* A connection with this much input that it cannot run yet is not read. */
    INPUT_LIMIT = 4 * 1024,
};

struct server {
    struct ev_loop *loop;
    struct service *service;
    struct server_settings settings;
    struct acceptor acceptor;
    struct hangups hangups;
    struct peer_log log;
    struct patrol patrol;
    struct strangers strangers;
    uint64_t next_to_review; /* a connection's id, or 0 */

    /* Each connection is in one of these. */
    struct list resting;
    struct list to_run;
    struct list to_shake_hands;
    struct list to_part; /* whose sessions have just ended */
    struct list to_reply;
    struct list gated; /* waiting for the journal */
    uint64_t connection_count;
    uint64_t seen_committed;

    ev_prepare run_phase, reply_phase;
    ev_idle stay_awake;
    ev_timer engine_timer, trim_timer, finish_timer;
    nanos engine_timer_deadline;
    uint64_t work_at_trim;
    nanos last_busy; /* when a turn with work in it last ended */
    bool is_busy, is_spinning;

    /* Every read lands here, so idle connections own no buffer. */
    char scratch[COMMAND_MAX_LONG_LINE + READ_SIZE + TLS_RECORD_SIZE];
};
