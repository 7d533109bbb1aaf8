#include "worker.h"

#include "../client/request.h"
#include "../client/yaml.h"
#include "../util/fail.h"
#include "../util/wait.h"
#include "base/log.h"
#include "child.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>

/* Well within the shortest TTR. A job that ends sooner costs no question about its TTR. */
#define FIRST_TOUCH (200 * MILLISECOND)
/* How long one reserve waits, which is how long an idle worker takes to stop. */
#define RESERVE_WAIT (250 * MILLISECOND)
#define RECONNECT_MIN (50 * MILLISECOND)
#define RECONNECT_MAX (2 * SECOND)

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct worker {
    struct pool *pool;
    struct client client;
    nanos backoff;
    bool reserve_sent;

    struct job job;
    struct buffer body;
    struct server source; /* where the job came from */
    nanos reserved_at;
    enum {
        HOLD_NONE,
        HOLD_FIRM,
        HOLD_BROKEN, /* by the loss of the connection */
    } hold;
};

/* True for the first to ask, who says why. */
static bool stop_pool(struct pool *pool, int status)
{
    pool->status = status;
    return !atomic_exchange(&pool->stopping, true);
}

static void abandon(struct worker *worker)
{
    if (stop_pool(worker->pool, EXIT_FAILURE))
        log_line("%s", worker->client.error);
}

static void set_hold(struct worker *worker, int hold)
{
    worker->pool->reclaiming += (hold == HOLD_BROKEN) - (worker->hold == HOLD_BROKEN);
    worker->hold = hold;
}

static void nap(const struct worker *worker, nanos duration)
{
    for (nanos end = clock_now() + duration; clock_now() < end && !worker->pool->stopping;)
        poll(NULL, 0, poll_timeout(RECONNECT_MIN));
}

static void note_loss(struct worker *worker)
{
    if (worker->client.denied)
        abandon(worker);
    else if (!atomic_exchange(&worker->pool->offline, true))
        log_line("%s; reconnecting", worker->client.error);
    if (worker->hold == HOLD_FIRM)
        set_hold(worker, HOLD_BROKEN);
    worker->reserve_sent = false;
    client_close(&worker->client);
}

static bool join(struct worker *worker)
{
    struct client *client = &worker->client;
    const char *tube = worker->pool->tube;
    struct reply reply;

    if (!client_open(client))
        return false;
    client_queue(client, "watch %s", tube);
    if (!client_expect(client, &reply, "WATCHING") || strcmp(tube, "default") == 0)
        return !client_failed(client);
    client_queue(client, "ignore default");
    return client_expect(client, &reply, "WATCHING");
}

/* Fills in the job's priority and TTR. False if it is gone. */
static bool describe(struct worker *worker, struct job *job)
{
    struct reply reply;

    client_queue_id(&worker->client, "stats-job", worker->job.id);
    if (!client_read_is(&worker->client, &reply, "OK"))
        return false;
    job_from_stats(job, reply.body);
    return true;
}

/* After a restart the id may be another job's, which must not be deleted in this one's name. */
static bool is_same_job(struct worker *worker)
{
    struct client *client = &worker->client;
    nanos held_for = elapsed(worker->reserved_at, clock_now());
    struct reply reply;
    struct job job;

    if (strcmp(client->server.id, worker->source.id) != 0 &&
        !(client->server.logged && worker->source.logged))
        return false;
    if (!describe(worker, &job) || strcmp(job.tube, worker->job.tube) != 0 ||
        job_is_younger(&job, held_for) || job.state == STATE_BURIED)
        return false;
    client_queue_id(client, "peek", job.id);
    return client_read_is(client, &reply, "FOUND") && text_equals(reply.body, worker->job.body);
}

static void report_lost(const struct worker *worker)
{
    log_line("job %" PRIu64 " is gone, or no longer this worker's", worker->job.id);
}

static void reclaim(struct worker *worker)
{
    struct reply reply;
    bool held = is_same_job(worker);

    if (held) {
        client_queue_id(&worker->client, "reserve-job", worker->job.id);
        held = client_read_is(&worker->client, &reply, "RESERVED");
    }
    if (client_failed(&worker->client))
        return;
    set_hold(worker, held ? HOLD_FIRM : HOLD_NONE);
    if (!held)
        report_lost(worker);
}

/* One attempt. Sets how long to wait before the next. */
static void reconnect(struct worker *worker)
{
    note_loss(worker);
    worker->backoff = min(2 * worker->backoff, RECONNECT_MAX);
    if (!join(worker))
        return;
    worker->backoff = RECONNECT_MIN;
    if (atomic_exchange(&worker->pool->offline, false))
        log_line("connected to %s again", worker->pool->endpoint->name);
    if (worker->hold == HOLD_BROKEN)
        reclaim(worker);
}

/* Returns how long the job, or the attempt to get it back, may now be left alone. */
static nanos keep_hold(struct worker *worker)
{
    struct client *client = &worker->client;
    struct reply reply;
    struct job job = {0};

    if (client_failed(client))
        reconnect(worker);
    if (!client_failed(client) && worker->hold == HOLD_FIRM) {
        client_queue_id(client, "touch", worker->job.id);
        if (client_read_is(client, &reply, "TOUCHED") && describe(worker, &job))
            return max(job.ttr * SECOND / 3, FIRST_TOUCH);
        if (!client_failed(client)) {
            set_hold(worker, HOLD_BROKEN);
            reclaim(worker);
        }
    }
    if (client_failed(client))
        return worker->backoff;
    return worker->hold == HOLD_FIRM ? FIRST_TOUCH : NEVER;
}

/* Keeps the job reserved until the child ends, and returns the child's status. */
static int supervise(struct worker *worker, struct child *child)
{
    struct client *client = &worker->client;
    struct pollfd fds[] = {
        {child->ended, POLLIN, 0}, {worker->pool->interrupted, POLLIN, 0}, {-1, POLLIN, 0}};

    for (nanos wait = FIRST_TOUCH;;) {
        fds[2].fd = client_failed(client) ? -1 : client->fd;
        int ready = poll(fds, 3, poll_timeout(wait));
        if (ready > 0 && fds[0].revents)
            return child_wait(child);
        if (ready > 0 && fds[1].revents) {
            child_terminate(child);
            fds[1].fd = -1;
        }
        if (ready > 0 && fds[2].revents)
            client_check(client);
        wait = keep_hold(worker);
    }
}

static void send_reserve(struct worker *worker, nanos wait)
{
    client_queue(&worker->client, "reserve-with-timeout %s",
                 client_seconds(&worker->client, wait).text);
    worker->reserve_sent = true;
}

static void try_to_settle(struct worker *worker, bool succeeded, nanos delay)
{
    struct client *client = &worker->client;
    struct job job = {0};
    struct reply reply;

    if (succeeded) {
        client_queue_id(client, "delete", worker->job.id);
    } else {
        describe(worker, &job);
        client_queue(client, "release %" PRIu64 " %" PRIu32 " %s", worker->job.id, job.priority,
                     client_seconds(client, delay).text);
    }
    /* In the same round trip, and without waiting, which might hold back the first reply. */
    if (!worker->pool->stopping)
        send_reserve(worker, 0);
    if (!client_read(client, &reply))
        return;
    if (reply_refusal(&reply)) {
        client_reject(client, &reply);
        return;
    }
    if (text_is(reply.word, "NOT_FOUND"))
        report_lost(worker);
    set_hold(worker, HOLD_NONE);
}

/* Deletes or releases the job, across reconnections if need be, but only while it is held. */
static void settle(struct worker *worker, bool succeeded, nanos delay)
{
    for (int last_tries = 2; worker->hold != HOLD_NONE;) {
        if (!client_failed(&worker->client)) {
            try_to_settle(worker, succeeded, delay);
        } else if (worker->pool->stopping &&
                   (last_tries-- == 0 || descriptor_wait(worker->pool->interrupted, POLLIN, 0))) {
            log_line("job %" PRIu64 " ended with no server to tell, and may run again",
                     worker->job.id);
            worker->pool->status = EXIT_FAILURE;
            set_hold(worker, HOLD_NONE);
        } else {
            note_loss(worker);
            nap(worker, worker->backoff);
            reconnect(worker);
        }
    }
}

static void report_failure(const struct worker *worker, int status)
{
    char delay[DURATION_SIZE];

    log_line("job %" PRIu64 " failed with %s %d; releasing it with a delay of %s", worker->job.id,
             WIFEXITED(status) ? "status" : "signal",
             WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
             duration_format(delay, worker->pool->retry_delay));
    if (worker->pool->until_empty)
        worker->pool->status = EXIT_FAILURE;
}

static void run_job(struct worker *worker, const struct reply *reserved)
{
    struct pool *pool = worker->pool;
    struct child child;

    buffer_consume(&worker->body, buffer_length(&worker->body));
    buffer_add_text(&worker->body, reserved->body);
    if (worker->body.failed)
        allocated(NULL);
    worker->job.id = reserved->number;
    worker->job.body = buffer_text(&worker->body);
    worker->source = worker->client.server;
    worker->reserved_at = clock_now();
    set_hold(worker, HOLD_FIRM);

    int error = child_start(&child, pool->argv, &worker->job);
    if (error) {
        if (stop_pool(pool, error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN))
            log_line("cannot run %s: %s", pool->argv[0], error_text(error));
        settle(worker, false, 0);
        return;
    }
    int status = supervise(worker, &child);
    if (status != 0)
        report_failure(worker, status);
    settle(worker, status == 0, pool->retry_delay);
}

/* A pause or a limit can keep ready jobs back, so a reserve that gets none does not tell. */
static bool is_empty(struct worker *worker)
{
    struct reply reply;

    client_queue(&worker->client, "stats-tube %s", worker->pool->tube);
    return client_expect(&worker->client, &reply, "OK") && stats_jobs(reply.body, STATE_READY) == 0;
}

/* False once there is nothing more to do. */
static bool take_turn(struct worker *worker)
{
    struct client *client = &worker->client;
    struct reply reply;

    if (client_failed(client)) {
        note_loss(worker);
        nap(worker, worker->backoff);
        if (!worker->pool->stopping)
            reconnect(worker);
        return true;
    }
    if (!worker->reserve_sent) {
        /* Jobs that other workers are still running have come back as ready. */
        if (worker->pool->reclaiming > 0) {
            nap(worker, RECONNECT_MIN);
            return true;
        }
        send_reserve(worker, RESERVE_WAIT);
    }
    worker->reserve_sent = false;
    if (client_read_is(client, &reply, "RESERVED"))
        run_job(worker, &reply);
    else if (text_is(reply.word, "TIMED_OUT"))
        return !(worker->pool->until_empty && is_empty(worker));
    else
        client_reject(client, &reply);
    return true;
}

void worker_run(struct pool *pool)
{
    struct memory memory;
    memory_init(&memory, SIZE_MAX);
    struct worker worker = {.pool = pool,
                            .client = client_new(pool->endpoint, &memory),
                            .backoff = RECONNECT_MIN,
                            .body = buffer_new(&memory)};

    name_copy(worker.job.tube, text_of(pool->tube));
    worker.client.interrupt = pool->interrupted;
    if (worker.client.timeout != NEVER)
        worker.client.timeout += SECOND; /* that a reserve may wait */
    if (!join(&worker))
        abandon(&worker);
    else
        send_reserve(&worker, 0);
    /* A reserve that was sent is heard out: dropping its job would count as an attempt. */
    while ((!pool->stopping || worker.reserve_sent) && take_turn(&worker))
        continue;
    client_close(&worker.client);
    buffer_free(&worker.body);
    memory_destroy(&memory);
}
