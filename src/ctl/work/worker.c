/* A worker's loop: take a job, run the command on it, and report how that went. */
#include "worker.h"

#include "../client/request.h"
#include "../client/tubes.h"
#include "../util/fail.h"
#include "../util/wait.h"
#include "base/log.h"
#include "child.h"
#include "reservation.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

/* Why the worker told a command to end. */
enum stop_reason { STOP_NONE, STOP_INTERRUPTED, STOP_TIME_LIMIT, STOP_REVOKED };

static nanos from_now(nanos duration)
{
    return duration == NEVER ? NEVER : clock_now() + duration;
}

/* Keeps the job reserved until the child has ended. */
static enum stop_reason supervise(struct reservation *reservation, struct child *child)
{
    enum { EXIT, ERRORS, INTERRUPT, SERVER, COUNT };
    const struct pool *pool = reservation->pool;
    struct client *client = &reservation->client;
    nanos keep_at = from_now(reservation_interval(reservation));
    nanos limit_at = from_now(pool->time_limit);

    for (enum stop_reason reason = STOP_NONE;;) {
        struct pollfd fds[COUNT] = {
            [EXIT] = {child->exited, POLLIN, 0},
            [ERRORS] = error_relay_poll(&child->errors),
            [INTERRUPT] = {reason ? -1 : pool->interrupted, POLLIN, 0},
            [SERVER] = {client_failed(client) ? -1 : client->fd, POLLIN, 0},
        };
        nanos wake_at = earliest(keep_at, reason ? child_next_check(child) : limit_at);
        poll(fds, COUNT, poll_timeout(elapsed(clock_now(), wake_at)));

        if (fds[ERRORS].revents)
            error_relay_step(&child->errors, fds[ERRORS].revents);
        if (child_has_ended(child, fds[EXIT].revents))
            return reason;
        if (fds[SERVER].revents)
            client_check(client);
        /* The command is told first, since a server that hangs would delay that. */
        if (!reason && (fds[INTERRUPT].revents || clock_now() >= limit_at)) {
            reason = fds[INTERRUPT].revents ? STOP_INTERRUPTED : STOP_TIME_LIMIT;
            child_terminate(child, pool->kill_after);
        }
        if (fds[SERVER].revents || clock_now() >= keep_at)
            keep_at = from_now(reservation_keep(reservation));
        if (!reason && reservation->hold == HOLD_REVOKED) {
            reason = STOP_REVOKED;
            log_line("the server closed the connection, which freed job %" PRIu64
                     "; ending its command",
                     reservation->job.id);
            child_terminate(child, pool->kill_after);
        }
    }
}

static void release_failed(struct reservation *reservation, const struct child *child,
                           enum stop_reason reason)
{
    static const char *const reasons[] = {[STOP_NONE] = "",
                                          [STOP_INTERRUPTED] = " when work was interrupted",
                                          [STOP_TIME_LIMIT] = " at the time limit"};
    bool exited = WIFEXITED(child->status);
    struct text errors = error_relay_tail(&child->errors);
    char note[NOTE_MAX];
    int length =
        sprintf(note, "%s %d%s", exited ? "status" : "signal",
                exited ? WEXITSTATUS(child->status) : WTERMSIG(child->status), reasons[reason]);

    log_line("job %" PRIu64 " failed with %s; releasing it", reservation->job.id, note);
    char *end = note + length;
    if (errors.length > 0)
        end = mempcpy(stpcpy(end, ": "), errors.data, errors.length);
    reservation_release(reservation, reservation->pool->retry_delay,
                        (struct text){note, (size_t)(end - note)});
}

static void run_job(struct reservation *reservation)
{
    struct pool *pool = reservation->pool;
    struct child child;
    int error = child_start(&child, pool->program, pool->argv, &reservation->job,
                            client_has(&reservation->client, SERVER_2_1));

    if (error) {
        if (pool_stop(pool, child_error_status(error)))
            log_line("cannot run %s: %s", pool->argv[0], error_text(error));
        reservation_release(reservation, 0, text_of(""));
        return;
    }
    enum stop_reason reason = supervise(reservation, &child);
    /* A command that was told to end may exit with 0 without having done its job. */
    if (child.status == 0 && !reason) {
        reservation_delete(reservation);
        return;
    }
    if (reason != STOP_REVOKED)
        release_failed(reservation, &child, reason);
    if (pool->until_empty)
        pool->status = EXIT_FAILURE;
}

/* A reserve that times out does not show this, since a pause or a limit can hold ready jobs back.
 */
static bool tubes_are_empty(struct client *client, const struct pool *pool)
{
    struct tubes tubes = {.names = pool->tubes, .count = pool->tube_count};
    uint64_t ready = 0;
    const char *name;

    for (struct text stats; tubes_next(&tubes, client, "stats-tube", &name, &stats);)
        ready += stats_jobs(stats, IN_STATE(STATE_READY));
    return ready == 0 && !client_failed(client);
}

void worker_run(struct pool *pool, size_t index)
{
    struct memory memory;
    struct reservation reservation;

    memory_init(&memory, SIZE_MAX);
    reservation_open(&reservation, pool, index, &memory);
    /* A reserve that was sent is still read: dropping its job would count as an attempt. */
    while (!pool->stopping || reservation.reserve_sent) {
        enum reserve_result result = reservation_take(&reservation);
        if (result == RESERVE_JOB)
            run_job(&reservation);
        else if (result == RESERVE_NONE_READY && pool->until_empty &&
                 tubes_are_empty(&reservation.client, pool))
            break;
    }
    reservation_close(&reservation);
    memory_destroy(&memory);
}
