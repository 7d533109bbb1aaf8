/* Log lines that peers can cause, and so could flood the log with. Each kind has an allowance that
 * refills with time, and nothing is written while the log's reader is behind. Lines that are left
 * out are counted, and the count is logged later. */
#pragma once

#include "protocol/service.h"

#include <ev.h>

struct peer_log {
    struct service_log hook;
    struct ev_loop *loop;
    ev_timer report_timer;
    uint64_t left_out;
    /* When each allowance will be whole again. Notices have one for each role, so that a flood
     * from clients cannot hide what an admin did. */
    nanos notices_refilled[ROLE_ADMIN + 1], traces_refilled;
};

/* Becomes the service's log. */
void peer_log_start(struct peer_log *log, struct ev_loop *loop, struct service *service);
void peer_log_stop(struct peer_log *log, struct service *service);

/* For lines that are not a session's. */
__attribute__((format(printf, 3, 4))) void peer_log_line(struct peer_log *log, enum log_kind kind,
                                                         const char *format, ...);
