#include "peer_log.h"

#include "base/log.h"
#include "protocol/session.h"
#include "system/sockets.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    NOTICES_AT_ONCE = 1000,
    NOTICES_PER_SECOND = 2,
    TRACES_AT_ONCE = 100000,
    TRACES_PER_SECOND = 1000,
    MAX_LINE = 2048,
};

#define REPORT_SECONDS 1.0

static bool take_allowance(nanos *refilled, int at_once, int per_second)
{
    nanos now = clock_now(), cost = SECOND / per_second;

    if (elapsed(now, *refilled) > (at_once - 1) * cost || !system_is_writable(STDERR_FILENO))
        return false;
    *refilled = latest(*refilled, now) + cost;
    return true;
}

static bool may_write(struct peer_log *log, enum log_kind kind, enum role role)
{
    if (kind == LOG_TRACE
            ? take_allowance(&log->traces_refilled, TRACES_AT_ONCE, TRACES_PER_SECOND)
            : take_allowance(&log->notices_refilled[role], NOTICES_AT_ONCE, NOTICES_PER_SECOND))
        return true;
    if (log->left_out++ == 0)
        ev_timer_again(log->loop, &log->report_timer);
    return false;
}

static void report(struct peer_log *log)
{
    if (log->left_out == 0 || !system_is_writable(STDERR_FILENO))
        return;
    log_line("%" PRIu64 " lines about clients were left out: they came too fast", log->left_out);
    log->left_out = 0;
    ev_timer_stop(log->loop, &log->report_timer);
}

static void on_report_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    report(container_of(timer, struct peer_log, report_timer));
}

void peer_log_line(struct peer_log *log, enum log_kind kind, const char *format, ...)
{
    char line[MAX_LINE];
    va_list arguments;

    if (!may_write(log, kind, ROLE_NONE))
        return;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    log_line("%s", line);
}

static void write_for_session(struct service_log *hook, const struct session *session,
                              enum log_kind kind, const char *message)
{
    const char *role = role_name(session->role);
    char address[SESSION_ADDRESS_SIZE];

    if (!may_write(container_of(hook, struct peer_log, hook), kind, session->role))
        return;
    session->host->describe(session, address);
    if (session->host->is_http)
        log_line("HTTP request from %s (%s) %s", address, role, message);
    else
        log_line("connection %" PRIu64 " from %s (%s) %s", session->id, address, role, message);
}

void peer_log_start(struct peer_log *log, struct ev_loop *loop, struct service *service)
{
    *log = (struct peer_log){.hook = {write_for_session}, .loop = loop};
    ev_timer_init(&log->report_timer, on_report_timer, 0, REPORT_SECONDS);
    service->log = &log->hook;
}

void peer_log_stop(struct peer_log *log, struct service *service)
{
    report(log);
    ev_timer_stop(log->loop, &log->report_timer);
    service->log = NULL;
    service->traces = false;
}
