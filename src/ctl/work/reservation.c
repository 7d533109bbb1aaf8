/* Reserves a job, keeps it reserved while its command runs, and deletes or releases it.
 *
 * When the connection is lost, what happens to the running job depends on the cause:
 *
 * - The server hung up, and the same server takes a new connection at once. That is `disconnect`,
 *   which is meant to free the job, so the hold is revoked.
 * - Otherwise the server restarted or the network failed, and the worker takes the job back with
 *   reserve-job. A `rate` may make it wait its turn. Until then the job is ready, and another
 *   worker of the pool could start it a second time. So none of them reserves until every running
 *   job has been taken back.
 *
 * Closing a connection uses up an attempt of each job that it holds, so a refusal never causes a
 * reconnection. A server whose disk is full refuses releases, and only deletes make room: the
 * worker keeps such a job, goes on to the next, and sends the release again later. */
#include "reservation.h"

#include "../client/tubes.h"
#include "../client/yaml.h"
#include "../util/ids.h"
#include "../util/wait.h"
#include "base/log.h"
#include "base/table.h"

#include <inttypes.h>

/* Well within the shortest TTR. */
#define TOUCH_INTERVAL_MIN (200 * MILLISECOND)
/* A proxy closes a connection that is idle for long, which would look like `disconnect`. */
#define TOUCH_INTERVAL_MAX (5 * SECOND)
/* How long one reserve waits, which is how long an idle worker takes to stop. */
#define RESERVE_WAIT (250 * MILLISECOND)
/* For a tube with no backoff policy, so that a job that keeps failing does not spin. */
#define DEFAULT_RELEASE_DELAY (10 * SECOND)
#define RETRY_INTERVAL (50 * MILLISECOND)
#define RECONNECT_DELAY_MAX (2 * SECOND)

/* An entry of the pool's `holds` is one of these, or else an odd hash of the server's id. */
enum { NO_JOB = 0, NO_SERVER = 2 };

static unsigned server_run(const struct client *client)
{
    return (unsigned)table_hash(text_of(client->server.id), 0) | 1;
}

static void set_hold(struct reservation *reservation, enum hold hold)
{
    reservation->hold = hold;
    reservation->pool->holds[reservation->index] = hold == HOLD_FIRM
                                                       ? server_run(&reservation->client)
                                                   : hold == HOLD_BROKEN ? NO_SERVER
                                                                         : NO_JOB;
}

/* False while a job that another worker runs may be ready on this server. */
static bool may_reserve(const struct reservation *reservation)
{
    const struct pool *pool = reservation->pool;
    unsigned run = server_run(&reservation->client);

    for (size_t i = 0; i < pool->size; i++) {
        unsigned hold = pool->holds[i];
        if (i != reservation->index && hold != NO_JOB && hold != run)
            return false;
    }
    return !pool->stopping;
}

static void sleep_unless_stopping(const struct pool *pool, nanos duration)
{
    for (nanos end = clock_now() + duration; clock_now() < end && !pool->stopping;)
        sleep_for(RETRY_INTERVAL);
}

static bool connect_and_watch(struct reservation *reservation)
{
    const struct pool *pool = reservation->pool;
    struct client *client = &reservation->client;
    bool wants_default = false;
    struct reply reply;

    if (!client_open(client))
        return false;
    for (size_t i = 0; i < pool->tube_count; i++) {
        wants_default |= strcmp(pool->tubes[i], "default") == 0;
        client_queue(client, "watch %s", pool->tubes[i]);
    }
    if (!wants_default)
        client_queue(client, "ignore default");
    for (size_t i = 0; i < pool->tube_count + !wants_default && !client_failed(client); i++)
        client_expect(client, &reply, "WATCHING");
    return !client_failed(client);
}

static void stop_with_error(struct reservation *reservation)
{
    if (pool_stop(reservation->pool, EXIT_FAILURE))
        log_line("%s", reservation->client.error);
}

/* Cleans up after a failure of the connection. It may be called again. */
static void disconnect(struct reservation *reservation)
{
    if (reservation->client.denied)
        stop_with_error(reservation);
    else if (!atomic_exchange(&reservation->pool->offline, true))
        log_line("%s; reconnecting", reservation->client.error);
    if (reservation->hold == HOLD_FIRM)
        set_hold(reservation, HOLD_BROKEN);
    reservation->reserve_sent = false;
    reservation->deferred_count = 0;
    client_close(&reservation->client);
}

/* One attempt, which doubles the delay before the next if it fails. */
static bool reconnect(struct reservation *reservation)
{
    disconnect(reservation);
    reservation->reconnect_delay = earliest(2 * reservation->reconnect_delay, RECONNECT_DELAY_MAX);
    if (!connect_and_watch(reservation))
        return false;
    reservation->reconnect_delay = RETRY_INTERVAL;
    if (atomic_exchange(&reservation->pool->offline, false))
        log_line("connected to %s again", reservation->pool->endpoint->name);
    return true;
}

/* Fills in all but the body and the details. False if the job is gone. */
static bool look_up(struct client *client, uint64_t id, struct job *job)
{
    struct reply reply;

    client_queue_id(client, "stats-job", id);
    if (!client_read_is(client, &reply, "OK"))
        return false;
    job_from_stats(job, reply.body);
    job->has = 0;
    return true;
}

/* Fills in the job's tube, priority and TTR, unless that has been done. False if it is gone. */
static bool describe(struct reservation *reservation)
{
    struct job *job = &reservation->job;
    struct text body = job->body;
    bool known = job->ttr > 0 || look_up(&reservation->client, job->id, job);

    job->body = body;
    return known;
}

/* After a restart the id may be another job's, which must not be deleted in this one's name. */
static bool find_same_job(struct reservation *reservation, struct job *found)
{
    struct client *client = &reservation->client;
    const struct job *job = &reservation->job;
    nanos held_for = elapsed(reservation->reserved_at, clock_now());
    struct reply reply;

    if (!server_kept_jobs(&reservation->source, &client->server) ||
        !look_up(client, job->id, found) || strcmp(found->tube, job->tube) != 0 ||
        job_is_younger(found, held_for) || found->state == STATE_BURIED)
        return false;
    client_queue_id(client, "peek", job->id);
    return client_read_is(client, &reply, "FOUND") && text_equals(reply.body, job->body);
}

static void report_lost(uint64_t id)
{
    log_line("job %" PRIu64 " is gone, or no longer this worker's", id);
}

/* Leaves the hold broken if the job is there, but a limit of its tube keeps it back for now. */
static void reclaim(struct reservation *reservation)
{
    struct client *client = &reservation->client;
    struct reply reply;
    struct job job;

    if (find_same_job(reservation, &job)) {
        client_queue_id(client, "reserve-job", job.id);
        if (client_read_is(client, &reply, "RESERVED"))
            set_hold(reservation, HOLD_FIRM);
        if (job.state != STATE_RESERVED || !text_is(reply.word, "NOT_FOUND"))
            return;
    }
    if (!client_failed(client)) {
        set_hold(reservation, HOLD_NONE);
        report_lost(reservation->job.id);
    }
}

static void queue_outcome(struct client *client, struct outcome outcome)
{
    if (outcome.succeeded)
        client_queue_id(client, "delete", outcome.id);
    else
        client_queue(client, "release %" PRIu64 " %" PRIu32 " %s", outcome.id, outcome.priority,
                     client_seconds(client, outcome.delay).text);
}

/* Sends the deferred outcomes again, until one is refused. Call it with no reply outstanding. */
static void send_deferred(struct reservation *reservation)
{
    for (struct reply reply; reservation->deferred_count > 0; reservation->deferred_count--) {
        queue_outcome(&reservation->client, reservation->deferred[reservation->deferred_count - 1]);
        if (!client_read(&reservation->client, &reply) || reply_refusal(&reply))
            return;
    }
}

static void defer(struct reservation *reservation, struct outcome outcome)
{
    log_line("the server has no room to %s job %" PRIu64 "; it stays reserved for now",
             outcome.succeeded ? "delete" : "release", outcome.id);
    reservation->deferred =
        array_grow(reservation->deferred, reservation->deferred_count, sizeof outcome);
    reservation->deferred[reservation->deferred_count++] = outcome;
}

/* For a job whose TTR ran out, and which is now to run again. */
static void forget_deferred(struct reservation *reservation, uint64_t id)
{
    for (size_t i = 0; i < reservation->deferred_count; i++) {
        if (reservation->deferred[i].id == id)
            reservation->deferred[i] = reservation->deferred[--reservation->deferred_count];
    }
}

/* A reserve's reply does not name the job's tube, and asking for it costs a round trip. With one
 * tube, that is needed only if the tube has lanes. So its policy is asked for along with each
 * reserve. */
static bool asks_about_lanes(const struct reservation *reservation)
{
    return reservation->pool->tube_count == 1 && client_has(&reservation->client, SERVER_2_1);
}

static void send_reserve(struct reservation *reservation, nanos wait)
{
    struct client *client = &reservation->client;

    client_queue(client, "reserve-with-timeout %s", client_seconds(client, wait).text);
    if (asks_about_lanes(reservation))
        client_queue(client, "stats-policy %s", reservation->pool->tubes[0]);
    reservation->reserve_sent = true;
}

/* Reads the reply to the stats-policy that send_reserve may have sent. */
static bool may_be_from_other_tube(struct reservation *reservation)
{
    struct reply reply;

    if (!asks_about_lanes(reservation))
        return reservation->pool->tube_count > 1;
    return !client_read_is(&reservation->client, &reply, "OK") ||
           !text_is(yaml_value(reply.body, "lanes"), "off");
}

static bool accept_job(struct reservation *reservation, const struct reply *reserved)
{
    struct buffer *body = &reservation->body;

    buffer_consume(body, buffer_length(body));
    buffer_add_text(body, reserved->body);
    if (body->failed)
        out_of_memory();
    reservation->job = (struct job){.id = reserved->number, .body = buffer_text(body)};
    name_copy(reservation->job.tube, text_of(reservation->pool->tubes[0]));
    forget_deferred(reservation, reserved->number);
    if (may_be_from_other_tube(reservation) && !describe(reservation))
        return false;
    reservation->source = reservation->client.server;
    reservation->reserved_at = clock_now();
    set_hold(reservation, HOLD_FIRM);
    return true;
}

enum reserve_result reservation_take(struct reservation *reservation)
{
    struct client *client = &reservation->client;
    struct reply reply;

    if (client_failed(client)) {
        disconnect(reservation);
        sleep_unless_stopping(reservation->pool, reservation->reconnect_delay);
        if (!reservation->pool->stopping)
            reconnect(reservation);
        return RESERVE_TRY_AGAIN;
    }
    if (!reservation->reserve_sent) {
        send_deferred(reservation);
        if (!may_reserve(reservation)) {
            sleep_unless_stopping(reservation->pool, RETRY_INTERVAL);
            return RESERVE_TRY_AGAIN;
        }
        send_reserve(reservation, RESERVE_WAIT);
    }
    reservation->reserve_sent = false;
    if (client_read_is(client, &reply, "RESERVED"))
        return accept_job(reservation, &reply) ? RESERVE_JOB : RESERVE_TRY_AGAIN;
    /* These two replies come without waiting, so sleep before the next try. DEADLINE_SOON is about
     * a job whose outcome is deferred. */
    if (text_is(reply.word, "DEADLINE_SOON") || text_is(reply.word, "OUT_OF_MEMORY"))
        sleep_unless_stopping(reservation->pool, RETRY_INTERVAL);
    else if (!text_is(reply.word, "TIMED_OUT"))
        client_reject(client, &reply);
    may_be_from_other_tube(reservation);
    return client_failed(client) ? RESERVE_TRY_AGAIN : RESERVE_NONE_READY;
}

nanos reservation_interval(const struct reservation *reservation)
{
    return latest(earliest(reservation->job.ttr * SECOND / 3, TOUCH_INTERVAL_MAX),
                  TOUCH_INTERVAL_MIN);
}

static void reconnect_while_running(struct reservation *reservation)
{
    struct client *client = &reservation->client;
    struct server before = client->server;
    bool hung_up = reservation->hold == HOLD_FIRM && client->hung_up;

    if (reconnect(reservation) && hung_up && client_has(client, SERVER_2_0) &&
        strcmp(before.id, client->server.id) == 0)
        set_hold(reservation, HOLD_REVOKED);
}

nanos reservation_keep(struct reservation *reservation)
{
    struct client *client = &reservation->client;
    struct reply reply;

    send_deferred(reservation);
    if (!client_failed(client) && reservation->hold == HOLD_FIRM) {
        client_queue_id(client, "touch", reservation->job.id);
        if (client_read_is(client, &reply, "NOT_FOUND"))
            set_hold(reservation, HOLD_BROKEN);
        else
            describe(reservation);
    }
    if (client_failed(client))
        reconnect_while_running(reservation);
    if (!client_failed(client) && reservation->hold == HOLD_BROKEN)
        reclaim(reservation);

    if (client_failed(client))
        return reservation->reconnect_delay;
    if (reservation->hold == HOLD_FIRM)
        return reservation_interval(reservation);
    return reservation->hold == HOLD_BROKEN ? RETRY_INTERVAL : NEVER;
}

static void send_outcome(struct reservation *reservation, struct outcome outcome, struct text note)
{
    struct client *client = &reservation->client;
    bool annotates = note.length > 0 && client_has(client, SERVER_2_1);
    struct reply reply;

    send_deferred(reservation);
    if (!outcome.succeeded && describe(reservation))
        outcome.priority = reservation->job.priority;
    if (outcome.delay == NEVER)
        outcome.delay =
            tube_has_policy(client, reservation->job.tube, "backoff") ? 0 : DEFAULT_RELEASE_DELAY;
    if (annotates) {
        client_queue(client, "annotate-job %" PRIu64 " %zu", outcome.id, note.length);
        client_queue_data(client, note);
    }
    queue_outcome(client, outcome);
    /* Ask for the next job in the same round trip. The timeout is 0, since a reserve that waits
     * might delay the reply before it. */
    if (may_reserve(reservation))
        send_reserve(reservation, 0);
    if ((annotates && !client_read(client, &reply)) || !client_read(client, &reply))
        return;
    if (text_is(reply.word, "OUT_OF_MEMORY")) {
        defer(reservation, outcome);
    } else if (text_is(reply.word, "NOT_FOUND")) {
        report_lost(outcome.id);
    } else if (reply_refusal(&reply)) {
        client_reject(client, &reply);
        return;
    }
    set_hold(reservation, HOLD_NONE);
}

static void report_unrecorded(struct pool *pool, uint64_t id, const char *why)
{
    log_line("job %" PRIu64 " ended %s, and may run again", id, why);
    pool->status = EXIT_FAILURE;
}

static void finish(struct reservation *reservation, struct outcome outcome, struct text note)
{
    struct pool *pool = reservation->pool;

    for (int last_tries = 2; reservation->hold == HOLD_FIRM || reservation->hold == HOLD_BROKEN;) {
        if (!client_failed(&reservation->client)) {
            send_outcome(reservation, outcome, note);
        } else if (pool->stopping &&
                   (last_tries-- == 0 || descriptor_wait(pool->interrupted, POLLIN, 0))) {
            report_unrecorded(pool, outcome.id, "with no server to tell");
            set_hold(reservation, HOLD_NONE);
        } else {
            disconnect(reservation);
            sleep_unless_stopping(pool, reservation->reconnect_delay);
            if (reconnect(reservation))
                reclaim(reservation);
        }
    }
}

void reservation_delete(struct reservation *reservation)
{
    finish(reservation, (struct outcome){.id = reservation->job.id, .succeeded = true},
           text_of(""));
}

void reservation_release(struct reservation *reservation, nanos delay, struct text note)
{
    finish(reservation, (struct outcome){.id = reservation->job.id, .delay = delay}, note);
}

void reservation_open(struct reservation *reservation, struct pool *pool, size_t index,
                      struct memory *memory)
{
    *reservation = (struct reservation){.pool = pool,
                                        .index = index,
                                        .client = client_new(pool->endpoint, memory),
                                        .reconnect_delay = RETRY_INTERVAL,
                                        .body = buffer_new(memory)};
    reservation->client.interrupt = pool->interrupted;
    if (reservation->client.timeout != NEVER)
        reservation->client.timeout += SECOND; /* the longest that a reserve waits */
    if (!connect_and_watch(reservation))
        stop_with_error(reservation);
    else if (may_reserve(reservation))
        send_reserve(reservation, 0);
}

void reservation_close(struct reservation *reservation)
{
    send_deferred(reservation);
    for (size_t i = 0; i < reservation->deferred_count; i++)
        report_unrecorded(reservation->pool, reservation->deferred[i].id,
                          "while the server was full");
    free(reservation->deferred);
    client_close(&reservation->client);
    buffer_free(&reservation->body);
}
