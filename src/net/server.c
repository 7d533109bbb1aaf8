/* The turns of the loop. Socket watchers only queue connections; the work is done in two phases,
 * between which the store hands the turn's changes to the log (see net/turn.h).
 *
 * The run phase reads and runs the connections that are ready, each up to its share of the turn's
 * work, and then does what is due in the engine. The reply phase sends to a few connections, and
 * decides whether the loop may sleep. */
#include "net/server.h"

#include "acceptor.h"
#include "base/log.h"
#include "dead_peers.h"
#include "downlinks.h"
#include "login.h"
#include "pressure.h"
#include "receive.h"
#include "send.h"
#include "uplink_turn.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

enum {
    WORK_PER_TURN = 4 * ENGINE_SLICE,
    LEAST_WORK_PER_CONNECTION = 64,
    /* A job that is put can have its delay end, and then expire. */
    TIMER_WORK_PER_COMMAND = 2,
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
/* How long a change of role waits for the last commands to be committed. */
#define SETTLE_SECONDS 3.0

struct server {
    struct acceptor acceptor;
    struct downlinks *downlinks;            /* NULL unless standbys can call */
    uint64_t next_to_review, next_to_check; /* connections' ids: for tokens, and for dead peers */
    uint64_t seen_committed;
    uint64_t settles_at; /* the journal's position after the last command */
    uint64_t work_at_tick, work_at_trim;

    ev_prepare run_phase, reply_phase;
    ev_idle stay_awake;
    ev_timer alarm, second_timer, trim_timer, finish_timer;
    nanos alarm_deadline, login_deadline;
    nanos last_busy; /* when a turn with work in it last ended */
    bool is_busy, is_spinning, is_settling;

    struct pool pool;
};

static struct engine *engine_of(const struct server *server)
{
    return server->pool.service->engine;
}

static void run_connection(struct pool *pool, struct connection *connection, uint32_t *turns_left)
{
    if (!receive_and_run(connection)) {
        ++*turns_left;
    } else if (service_is_short_of_buffers(pool->service) &&
               connection->state != CONNECTION_HANDSHAKING) {
        /* Replies must not pile up until the reply phase. */
        send_replies(connection);
        pressure_relieve(pool);
    }
}

/* However many connections have long pipelines, a turn stays short. */
static void run_connections(struct pool *pool)
{
    receive_ahead(pool);

    uint32_t turns_left = pool->counts[CONNECTION_READY];
    pool->service->work_per_feed =
        max(WORK_PER_TURN / max(turns_left, 2), LEAST_WORK_PER_CONNECTION);
    for (;;) {
        struct connection *connection = connection_first(pool, CONNECTION_HUNG_UP);
        if (!connection && turns_left > 0) {
            connection = connection_first(pool, CONNECTION_READY);
            turns_left--;
        }
        if (!connection)
            return;
        run_connection(pool, connection, &turns_left);
    }
}

static void reply_to_some(struct server *server, enum connection_state state)
{
    for (int i = 0; i < REPLIES_PER_TURN && server->pool.counts[state] > 0; i++) {
        server->is_busy = true;
        send_replies(connection_first(&server->pool, state));
    }
}

/* Commands set timers as fast as they run, so the timers' share of a turn grows with theirs. */
static void run_timers(struct server *server)
{
    struct engine *engine = engine_of(server);
    uint64_t start = engine->work, share = TIMER_WORK_PER_COMMAND * (start - server->work_at_tick);

    do
        engine_tick(engine);
    while (engine_next_tick(engine) <= engine->now && engine->work - start < share);
    server->work_at_tick = engine->work;
}

static void on_run_phase(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct server *server = watcher->data;
    struct pool *pool = &server->pool;
    struct engine *engine = engine_of(server);

    engine->now = clock_now();
    if (pool->settings.uplink)
        uplink_receive(pool->settings.uplink);
    if (server->downlinks)
        downlinks_receive(server->downlinks);
    server->is_busy = pool->counts[CONNECTION_READY] > 0 || server->acceptor.readable;
    if (server->is_busy)
        server->is_spinning = pool->settings.spins && engine->now - server->last_busy < SPIN_TIME;

    if (pool->hangups.has_news)
        connection_find_hangups(pool);
    login_review(pool, &server->next_to_review);
    run_connections(pool);
    reply_to_some(server, CONNECTION_CLOSING);
    acceptor_run(&server->acceptor);
    server->login_deadline = login_expire(pool);
    /* After the commands, so that a delete that came during a stall beats the job's TTR. */
    run_timers(server);
}

void server_review_tokens(struct server *server)
{
    server->next_to_review = 1;
}

static void move_all(struct pool *pool, enum connection_state from, enum connection_state to)
{
    for (struct connection *connection; (connection = connection_first(pool, from));)
        connection_move(connection, to, QUEUE_BACK);
}

static void reply(struct server *server)
{
    struct pool *pool = &server->pool;
    const struct journal *journal = engine_of(server)->journal;

    if (!journal || journal->committed != server->seen_committed) {
        server->seen_committed = journal ? journal->committed : 0;
        move_all(pool, CONNECTION_COMMITTING, CONNECTION_REPLYING);
    }
    reply_to_some(server, CONNECTION_REPLYING);
    pressure_relieve(pool);
    if (!service_holds_up_long_replies(pool->service))
        move_all(pool, CONNECTION_THROTTLED, CONNECTION_READY);
}

static bool has_connections_to_serve(const struct server *server)
{
    const uint32_t *counts = server->pool.counts;
    return counts[CONNECTION_READY] || counts[CONNECTION_CLOSING] || counts[CONNECTION_REPLYING] ||
           server->next_to_review;
}

/* False if a link has failed, which the next turn deals with. */
static bool send_to_links(struct server *server)
{
    struct uplink *uplink = server->pool.settings.uplink;
    return (!uplink || uplink_send(uplink)) &&
           (!server->downlinks || downlinks_send(server->downlinks));
}

static bool has_finished(const struct server *server)
{
    const struct pool *pool = &server->pool;
    const struct journal *journal = engine_of(server)->journal;

    if (!server->is_settling)
        return pool->count == 0;
    return pool->count == pool->counts[CONNECTION_STALLED] &&
           (!journal || journal->committed >= server->settles_at);
}

static void set_alarm(struct server *server, nanos deadline, nanos now)
{
    struct ev_loop *loop = server->pool.loop;

    if (deadline == server->alarm_deadline && ev_is_active(&server->alarm))
        return;
    server->alarm_deadline = deadline;
    ev_timer_stop(loop, &server->alarm);
    if (deadline == NEVER)
        return;
    ev_now_update(loop);
    turn_set_timer(loop, &server->alarm, (double)(deadline - now) / SECOND);
}

static void on_reply_phase(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct server *server = watcher->data;
    struct engine *engine = engine_of(server);
    uint64_t work = engine->work;

    reply(server);
    bool has_lost_link = !send_to_links(server);
    if (ev_is_active(&server->finish_timer) && has_finished(server))
        ev_break(loop, EVBREAK_ALL);

    nanos now = clock_now(), deadline = earliest(engine_next_tick(engine), server->login_deadline);
    if (server->is_busy)
        server->last_busy = now;
    /* The TLS thread may need this very CPU. */
    server->is_spinning &=
        now - server->last_busy < SPIN_TIME && server->pool.counts[CONNECTION_HANDSHAKING] == 0;

    /* Closing a connection just now may have changed jobs, which the store has yet to see. */
    bool has_work = has_connections_to_serve(server) || has_lost_link || deadline <= now ||
                    engine->work != work;
    (has_work || server->is_spinning ? ev_idle_start : ev_idle_stop)(loop, &server->stay_awake);
    if (deadline > now)
        set_alarm(server, deadline, now);

    if ((server->is_busy || engine->work != server->work_at_trim) &&
        !ev_is_active(&server->trim_timer))
        turn_set_timer(loop, &server->trim_timer, TRIM_DELAY_SECONDS);
}

static void on_second(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct server *server = timer->data;

    engine_of(server)->now = clock_now();
    dead_peers_check(&server->pool, &server->next_to_check);
    pressure_close_overdue(&server->pool);
}

static void on_idle(struct ev_loop *loop, ev_idle *watcher, int events)
{
    const struct server *server = watcher->data;
    if (server->is_spinning && server->pool.counts[CONNECTION_READY] == 0)
        sched_yield(); /* the client may be waiting for this very CPU */
}

static void on_trim_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct server *server = timer->data;
    struct engine *engine = engine_of(server);

    server->work_at_trim = engine->work;
    if (memory_trim(engine->memory))
        turn_set_timer(loop, &server->trim_timer, 0);
}

static void start_watchers(struct server *server, struct ev_loop *loop)
{
    ev_prepare_init(&server->run_phase, on_run_phase);
    ev_prepare_init(&server->reply_phase, on_reply_phase);
    ev_idle_init(&server->stay_awake, on_idle);
    ev_init(&server->alarm, turn_wake);
    ev_init(&server->trim_timer, on_trim_timer);
    ev_timer_init(&server->second_timer, on_second, 1, 1);
    server->run_phase.data = server->reply_phase.data = server->stay_awake.data = server;
    server->trim_timer.data = server->second_timer.data = server;

    ev_set_priority(&server->run_phase, TURN_CONNECTIONS);
    ev_set_priority(&server->reply_phase, TURN_REPLY);
    ev_prepare_start(loop, &server->run_phase);
    ev_prepare_start(loop, &server->reply_phase);
    ev_timer_start(loop, &server->second_timer);
}

struct server *server_start(struct ev_loop *loop, struct service *service,
                            const struct listen_set *sockets, struct server_settings settings)
{
    struct server *server = calloc(1, sizeof *server);
    if (!server || !hangups_start(&server->pool.hangups, loop)) {
        log_line("cannot start: %s", strerror(errno));
        free(server);
        return NULL;
    }

    struct pool *pool = &server->pool;
    pool->loop = loop;
    pool->service = service;
    pool->settings = settings;
    for (int state = 0; state < CONNECTION_STATE_COUNT; state++)
        list_init(&pool->queues[state]);
    unauthenticated_init(&pool->unauthenticated, service->engine);
    peer_log_start(&pool->log, loop, service);
    service->traces = settings.verbosity > 1;

    server->work_at_tick = service->engine->work;
    start_watchers(server, loop);
    acceptor_start(&server->acceptor, pool, sockets);
    if (settings.peer_key && !(server->downlinks = downlinks_start(pool))) {
        log_line("cannot start: out of memory");
        server_stop(server);
        return NULL;
    }
    return server;
}

void server_set_request_taker(struct server *server, struct request_taker taker)
{
    server->pool.requests = taker;
}

static void on_finish_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    ev_break(loop, EVBREAK_ALL);
}

static void end_sessions(struct server *server, bool only_waiting)
{
    uint64_t next_id = 0;
    for (struct connection *connection; (connection = connection_next(&server->pool, &next_id));) {
        if (!only_waiting || session_is_reserving(&connection->session))
            connection_end(connection);
    }
}

static void run_until_finished(struct server *server, double seconds)
{
    acceptor_stop(&server->acceptor);
    if (server->downlinks)
        server->downlinks->is_closing = true;
    ev_now_update(server->pool.loop);
    ev_timer_init(&server->finish_timer, on_finish_timer, seconds, 0);
    ev_timer_start(server->pool.loop, &server->finish_timer);
    ev_run(server->pool.loop, 0);
    ev_timer_stop(server->pool.loop, &server->finish_timer);
}

void server_settle(struct server *server, double patience)
{
    struct pool *pool = &server->pool;
    uint64_t next_id = 0;

    /* The active server ends the relayed ones, after their last replies. */
    if (pool->settings.uplink)
        uplink_leave(pool->settings.uplink);
    for (struct connection *connection; (connection = connection_next(pool, &next_id));) {
        if (!connection_is_relayed(connection))
            connection_cut_off(connection);
    }
    const struct journal *journal = engine_of(server)->journal;
    server->settles_at = journal ? journal->appended : 0;
    server->is_settling = true;
    run_until_finished(server, SETTLE_SECONDS);
    server->is_settling = false;
    if (pool->count > 0)
        run_until_finished(server, patience);
}

void server_finish(struct server *server)
{
    end_sessions(server, true); /* or they would be handed the jobs that the others give back */
    end_sessions(server, false);
    run_until_finished(server, FINISH_SECONDS);
}

void server_stop(struct server *server)
{
    struct pool *pool = &server->pool;
    struct ev_loop *loop = pool->loop;

    acceptor_stop(&server->acceptor);
    /* A job that one connection gives back can move another to an earlier queue. */
    for (int state = 0; pool->count > 0; state = (state + 1) % CONNECTION_STATE_COUNT) {
        for (struct connection *connection; (connection = connection_first(pool, state));)
            connection_close(connection);
    }

    if (server->downlinks)
        downlinks_stop(server->downlinks);
    peer_log_stop(&pool->log, pool->service);
    hangups_stop(&pool->hangups, loop);
    ev_prepare_stop(loop, &server->run_phase);
    ev_prepare_stop(loop, &server->reply_phase);
    ev_idle_stop(loop, &server->stay_awake);
    ev_timer_stop(loop, &server->alarm);
    ev_timer_stop(loop, &server->second_timer);
    ev_timer_stop(loop, &server->trim_timer);
    free(server);
}
