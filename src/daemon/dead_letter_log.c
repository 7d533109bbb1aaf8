#include "dead_letter_log.h"

#include "base/log.h"
#include "net/turn.h"
#include "system/sockets.h"

#include <inttypes.h>
#include <unistd.h>

enum { PERIOD_SECONDS = 10, LINES_PER_PERIOD = 10 };

static void end_period(struct dead_letter_log *log)
{
    if (log->moved + log->buried + log->deleted > 0 && system_is_writable(STDERR_FILENO))
        log_line("policies gave up on more jobs: %" PRIu64 " dead-lettered, %" PRIu64
                 " buried, %" PRIu64 " deleted",
                 log->moved, log->buried, log->deleted);
    log->lines = 0;
    log->moved = log->buried = log->deleted = 0;
}

static void on_period_end(struct ev_loop *loop, ev_timer *timer, int events)
{
    end_period(container_of(timer, struct dead_letter_log, period));
}

static void on_dead_letter(void *context, struct dead_letter event)
{
    struct dead_letter_log *log = context;
    const struct tube *from = event.job->tube;
    bool moves = event.to && event.to != from;

    if (!ev_is_active(&log->period))
        turn_set_timer(log->loop, &log->period, PERIOD_SECONDS);
    /* If nobody reads the log, a line would stop the server. */
    if (log->lines == LINES_PER_PERIOD || !system_is_writable(STDERR_FILENO)) {
        ++*(moves ? &log->moved : event.to ? &log->buried : &log->deleted);
        return;
    }
    log->lines++;

    const char *fate = moves ? "dead-lettered to " : event.to ? "buried" : "deleted";
    struct text cause = job_failure_name(event.cause);
    log_line("job %" PRIu64 " in %s: %s%s (cause: %.*s)", (uint64_t)event.job->id, from->name, fate,
             moves ? event.to->name : "", (int)cause.length, cause.data);
}

void dead_letter_log_start(struct dead_letter_log *log, struct ev_loop *loop, struct engine *engine)
{
    *log = (struct dead_letter_log){.loop = loop};
    ev_init(&log->period, on_period_end);
    engine->on_dead_letter = on_dead_letter;
    engine->dead_letter_context = log;
}

void dead_letter_log_stop(struct dead_letter_log *log, struct engine *engine)
{
    engine->on_dead_letter = NULL;
    ev_timer_stop(log->loop, &log->period);
    end_period(log);
}
