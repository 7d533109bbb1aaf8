/* What the parts of the server share. */
#pragma once

#include "acceptor.h"
#include "hangups.h"
#include "net/server.h"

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

    /* Each connection is in one of these. */
    struct list resting;
    struct list to_run;
    struct list to_reply;
    struct list gated; /* waiting for the journal */
    uint64_t connection_count;
    uint64_t seen_settled;

    ev_prepare run_phase, reply_phase;
    ev_idle stay_awake;
    ev_timer engine_timer, trim_timer;
    nanos engine_timer_deadline;
    uint64_t work_at_trim;
    nanos last_busy; /* when a turn with work in it last ended */
    bool is_busy, is_spinning;

    char scratch[INPUT_LIMIT + READ_SIZE]; /* every read lands here, so idle connections own none */
};
