/* The turn of the loop: see net/turn.h. */
#include "base/log.h"
#include "connection.h"
#include "login.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

enum {
    WORK_PER_TURN = 4 * ENGINE_SLICE,
    LEAST_WORK_PER_CONNECTION = 64,
    /* Sending and closing are the slow calls. Polling between a few of them lets other clients past
     * when thousands of connections end at once. */
    REPLIES_PER_TURN = 32,
};

/* With few clients, falling asleep and waking costs more than a command does. So while the last
 * wait was shorter than this, the next is spent polling, for this long at most. */
#define SPIN_TIME (50 * MICROSECOND)

/* Freed memory is kept this long, in case the queue fills again. */
#define TRIM_DELAY_SECONDS 0.5

/* How long a stop waits for clients to take their last replies. */
#define FINISH_SECONDS 1.0

/* However many connections have long pipelines, a turn stays short. */
static void share_out_work(struct server *server)
{
    uint64_t count = 0;
    list_for_each (link, &server->to_run) {
        if (++count == WORK_PER_TURN / LEAST_WORK_PER_CONNECTION)
            break;
    }
    server->service->work_per_feed = WORK_PER_TURN / max(count, 2);
}

static void reply_to_some(struct server *server, struct list *list)
{
    for (int i = 0; i < REPLIES_PER_TURN && !list_is_empty(list); i++) {
        struct connection *connection = connection_pop(list);
        server->is_busy = connection->is_due = true;
        connection_reply(connection);
    }
}

static void on_run_phase(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct server *server = watcher->data;
    struct engine *engine = server->service->engine;

    engine->now = clock_now();
    server->is_busy = !list_is_empty(&server->to_run) || server->acceptor.readable;
    if (server->is_busy)
        server->is_spinning = server->settings.spins && engine->now - server->last_busy < SPIN_TIME;

    share_out_work(server);
    login_review(server);
    for (struct connection *connection; (connection = connection_pop(&server->to_run));)
        connection_run(connection);
    reply_to_some(server, &server->to_part);
    login_shake_hands(server);
    acceptor_run(server);
    strangers_expire(server);
    /* After the commands, so that a delete that came during a stall beats the job's TTR. */
    engine_tick(engine);
}

void server_review_tokens(struct server *server)
{
    server->next_to_review = 1;
}

static void send_replies(struct server *server)
{
    const struct journal *journal = server->service->engine->journal;

    if (!journal || journal->committed != server->seen_committed) {
        server->seen_committed = journal ? journal->committed : 0;
        list_append_all(&server->to_reply, &server->gated);
    }
    reply_to_some(server, &server->to_reply);
}

static void set_engine_timer(struct server *server, nanos deadline, nanos now)
{
    if (deadline == server->engine_timer_deadline && ev_is_active(&server->engine_timer))
        return;
    server->engine_timer_deadline = deadline;
    ev_timer_stop(server->loop, &server->engine_timer);
    if (deadline == NEVER)
        return;
    ev_now_update(server->loop);
    turn_set_timer(server->loop, &server->engine_timer, (double)(deadline - now) / SECOND);
}

static void on_reply_phase(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct server *server = watcher->data;
    struct engine *engine = server->service->engine;
    uint64_t work = engine->work;

    send_replies(server);
    if (server->connection_count == 0 && ev_is_active(&server->finish_timer))
        ev_break(loop, EVBREAK_ALL);

    nanos now = clock_now(), next_tick = engine_next_tick(engine);
    if (server->is_busy)
        server->last_busy = now;
    server->is_spinning &= now - server->last_busy < SPIN_TIME;

    /* Closing a connection just now may have changed jobs, which the store has yet to see. */
    bool has_work = !list_is_empty(&server->to_run) || !list_is_empty(&server->to_shake_hands) ||
                    !list_is_empty(&server->to_part) || !list_is_empty(&server->to_reply) ||
                    server->next_to_review > 0 || next_tick <= now || engine->work != work;
    (has_work || server->is_spinning ? ev_idle_start : ev_idle_stop)(loop, &server->stay_awake);
    if (next_tick > now)
        set_engine_timer(server, next_tick, now);

    if ((server->is_busy || engine->work != server->work_at_trim) &&
        !ev_is_active(&server->trim_timer))
        turn_set_timer(loop, &server->trim_timer, TRIM_DELAY_SECONDS);
}

static void on_idle(struct ev_loop *loop, ev_idle *watcher, int events)
{
    const struct server *server = watcher->data;
    if (server->is_spinning && list_is_empty(&server->to_run))
        sched_yield(); /* the client may be waiting for this very CPU */
}

static void on_trim_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct server *server = timer->data;
    struct engine *engine = server->service->engine;

    server->work_at_trim = engine->work;
    if (memory_trim(engine->memory))
        turn_set_timer(loop, &server->trim_timer, 0);
}

struct server *server_start(struct ev_loop *loop, struct service *service,
                            const struct listen_set *sockets, struct server_settings settings)
{
    struct server *server = calloc(1, sizeof *server);
    if (!server || !hangups_start(&server->hangups, loop, connection_notice_hangup)) {
        log_line("cannot start: %s", strerror(errno));
        free(server);
        return NULL;
    }
    server->loop = loop;
    server->service = service;
    server->settings = settings;
    list_init(&server->resting);
    list_init(&server->to_run);
    list_init(&server->to_shake_hands);
    list_init(&server->to_part);
    list_init(&server->to_reply);
    list_init(&server->gated);

    ev_prepare_init(&server->run_phase, on_run_phase);
    ev_prepare_init(&server->reply_phase, on_reply_phase);
    ev_idle_init(&server->stay_awake, on_idle);
    ev_init(&server->engine_timer, turn_wake);
    ev_init(&server->trim_timer, on_trim_timer);
    server->run_phase.data = server->reply_phase.data = server;
    server->stay_awake.data = server->trim_timer.data = server;

    ev_set_priority(&server->run_phase, TURN_RUN);
    ev_set_priority(&server->reply_phase, TURN_REPLY);
    ev_prepare_start(loop, &server->run_phase);
    ev_prepare_start(loop, &server->reply_phase);
    peer_log_start(&server->log, loop, service);
    service->traces = settings.verbosity > 1;
    patrol_start(server);
    strangers_start(server);
    acceptor_start(server, sockets);
    return server;
}

static void on_finish_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    ev_break(loop, EVBREAK_ALL);
}

static void end_sessions(struct server *server, bool only_waiting)
{
    uint64_t next_id = 0;
    for (struct connection *connection; (connection = connection_next(server, &next_id));) {
        if (!only_waiting || session_is_reserving(&connection->session))
            connection_end(connection);
    }
}

void server_finish(struct server *server)
{
    acceptor_stop(server);
    end_sessions(server, true); /* or they would be handed the jobs that the others give back */
    end_sessions(server, false);

    ev_now_update(server->loop);
    ev_timer_init(&server->finish_timer, on_finish_timer, FINISH_SECONDS, 0);
    ev_timer_start(server->loop, &server->finish_timer);
    ev_run(server->loop, 0);
    ev_timer_stop(server->loop, &server->finish_timer);
}

void server_stop(struct server *server)
{
    struct ev_loop *loop = server->loop;

    acceptor_stop(server);
    strangers_stop(server);
    patrol_stop(server);
    list_append_all(&server->resting, &server->to_shake_hands);
    list_append_all(&server->resting, &server->to_part);
    do { /* a job that one connection gives back can wake another */
        list_append_all(&server->resting, &server->to_run);
        list_append_all(&server->resting, &server->to_reply);
        list_append_all(&server->resting, &server->gated);
        for (struct connection *connection; (connection = connection_pop(&server->resting));)
            connection_close(connection);
    } while (server->connection_count > 0);

    peer_log_stop(&server->log, server->service);
    hangups_stop(&server->hangups, loop);
    ev_prepare_stop(loop, &server->run_phase);
    ev_prepare_stop(loop, &server->reply_phase);
    ev_idle_stop(loop, &server->stay_awake);
    ev_timer_stop(loop, &server->engine_timer);
    ev_timer_stop(loop, &server->trim_timer);
    free(server);
}
