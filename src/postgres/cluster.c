/* The log that the store sees, and the traffic between the cluster's parts and the database. */
#include "parts.h"

#include "base/log.h"
#include "wal/io_thread.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define RETRY_INTERVAL (100 * MILLISECOND)
#define SLOW_AFTER SECOND
/* The loop polls for a database that usually commits in less. */
#define POLL_TIME MILLISECOND
#define HINT_LIFETIME SECOND
/* A log with a gap would otherwise be read again and again, at full speed. */
#define FAILED_LOAD_PAUSE SECOND

void cluster_fail(struct cluster *cluster, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!cluster->has_failed) {
        vsnprintf(cluster->state.problem, sizeof cluster->state.problem, format, arguments);
        log_line("%s", cluster->state.problem);
    }
    va_end(arguments);
    cluster->has_failed = true;
}

static bool is_following(const struct cluster *cluster)
{
    return cluster->state.role == CLUSTER_LOADING || cluster->state.role == CLUSTER_STANDBY;
}

static bool has_rows_to_send(const struct cluster *cluster)
{
    return cluster_is_writing(cluster) || cluster->state.role == CLUSTER_TAKING_OVER;
}

static void take_answer(struct cluster *cluster, const struct request *request)
{
    if (request->kind == REQUEST_REPORT)
        roster_take(cluster, &request->report);
    else if (request->kind == REQUEST_SWEEP)
        sweeper_take(cluster, &request->sweep);
    else if (is_following(cluster))
        follower_take(cluster, &request->read);
    else
        writer_take(cluster, request);
}

static void take_failure(struct cluster *cluster, enum channel index)
{
    struct channel_state *channel = &cluster->channels[index];
    bool is_news = !channel->has_failed || strcmp(channel->error, channel->request.error) != 0;

    memcpy(channel->error, channel->request.error, sizeof channel->error);
    channel->retry_at = cluster->log.now + RETRY_INTERVAL;
    if (index == CHANNEL_LOG)
        cluster->follower.still_for = 0;
    else if (is_news && cluster->roster.is_listed && !cluster->state.problem[0])
        log_line("cannot %s: %s",
                 index == CHANNEL_SWEEP ? "delete old rows" : "update the list of servers",
                 channel->error);
}

static void collect_channel(struct cluster *cluster, enum channel index)
{
    struct channel_state *channel = &cluster->channels[index];
    enum request_outcome *outcome = &channel->request.outcome;
    if (!channel->is_busy || !cluster->setup.database->collect(cluster->setup.database, index))
        return;
    channel->is_busy = false;

    if (index == CHANNEL_LOG && cluster->is_request_stale) {
        cluster->is_request_stale = false;
        writer_free_rows(&cluster->stale_rows);
    } else if (*outcome == REQUEST_TOO_NEW) {
        cluster_fail(cluster, "the tables in the schema beanstalkd were made by a later release");
    } else if (*outcome == REQUEST_FAILED) {
        take_failure(cluster, index);
    } else {
        take_answer(cluster, &channel->request);
    }
    channel->has_failed = *outcome == REQUEST_FAILED;
}

/* The channel whose trouble is the server's `problem`: the roster's until the server has joined,
 * and then the log's. */
static const struct channel_state *vital_channel(const struct cluster *cluster)
{
    const struct channel_state *roster = &cluster->channels[CHANNEL_ROSTER];
    bool is_joining =
        !roster_knows_clock(&cluster->roster) || (roster->has_failed && !cluster->roster.is_listed);
    return is_joining ? roster : &cluster->channels[CHANNEL_LOG];
}

static void update_problem(struct cluster *cluster)
{
    const struct channel_state *channel = vital_channel(cluster);
    char *problem = cluster->state.problem;
    const char *found = "";

    if (channel->has_failed)
        found = channel->error;
    else if (channel->is_busy && elapsed(channel->started_at, cluster->log.now) >= SLOW_AFTER)
        found = "the database has not answered for over a second";
    else if (cluster->failed_loads > 1 && !cluster->follower.has_caught_up)
        found = "the log cannot be read to its end";

    if (strcmp(found, problem) == 0)
        return;
    if (*found)
        log_line("waiting for the database: %s", found);
    else
        log_line("the database is answering again");
    snprintf(problem, sizeof cluster->state.problem, "%s", found);
}

static bool collect(struct log *log)
{
    struct cluster *cluster = cluster_of(log);
    if (pacer_polls(&cluster->writer.pacer, log->now))
        pacer_add_yield(&cluster->writer.pacer, io_thread_yield(), log->now);
    for (enum channel index = 0; index < CHANNEL_COUNT && !cluster->has_failed; index++)
        collect_channel(cluster, index);
    if (is_following(cluster) && !cluster->has_failed)
        follower_apply(cluster);
    if (cluster->state.role == CLUSTER_FENCED && cluster->import.is_unsaved)
        cluster_fail(cluster, "the import of the -b directory was cut short; start again");
    if (!cluster->has_failed)
        update_problem(cluster);
    writer_check_backlog(cluster);
    return !cluster->has_failed;
}

static bool ask(struct cluster *cluster, enum channel index, struct request *request)
{
    if (index == CHANNEL_ROSTER)
        return roster_ask(cluster, request);
    if (index == CHANNEL_SWEEP)
        return cluster_is_writing(cluster) && sweeper_ask(cluster, request);
    return is_following(cluster) ? follower_ask(cluster, request)
                                 : has_rows_to_send(cluster) && writer_ask(cluster, request);
}

/* When `ask` may next be true. */
static nanos next_ask(const struct cluster *cluster, enum channel index)
{
    if (index == CHANNEL_ROSTER)
        return cluster->roster.report_at;
    if (index == CHANNEL_SWEEP)
        return cluster_is_writing(cluster) ? cluster->sweeper.sweep_at : NEVER;
    if (is_following(cluster))
        return cluster->follower.read_at;
    return has_rows_to_send(cluster) ? writer_next_turn(cluster) : 0;
}

static bool submit(struct log *log)
{
    struct cluster *cluster = cluster_of(log);
    for (enum channel index = 0; index < CHANNEL_COUNT && !cluster->has_failed; index++) {
        struct channel_state *channel = &cluster->channels[index];
        if (channel->is_busy || log->now < channel->retry_at ||
            !ask(cluster, index, &channel->request))
            continue;
        channel->is_busy = true;
        channel->started_at = log->now;
        cluster->setup.database->start(cluster->setup.database, index, &channel->request);
    }
    return !cluster->has_failed;
}

static nanos next_turn(const struct log *log)
{
    const struct cluster *cluster = cluster_of(log);
    if (pacer_polls(&cluster->writer.pacer, log->now))
        return 0;

    const struct channel_state *vital = vital_channel(cluster);
    nanos slow_at = vital->started_at + SLOW_AFTER;
    nanos next = vital->is_busy && slow_at > log->now ? slow_at : NEVER;

    for (enum channel index = 0; index < CHANNEL_COUNT; index++) {
        const struct channel_state *channel = &cluster->channels[index];
        if (!channel->is_busy)
            next = earliest(next, latest(channel->retry_at, next_ask(cluster, index)));
    }
    return next;
}

static bool load(struct log *log, struct log_consumer *consumer)
{
    struct cluster *cluster = cluster_of(log);
    cluster->follower.consumer = consumer;
    cluster->follower.read_at = log->now + (cluster->failed_loads > 1 ? FAILED_LOAD_PAUSE : 0);
    return true;
}

static bool acquire(struct log *log)
{
    struct cluster *cluster = cluster_of(log);
    assert(cluster->state.role == CLUSTER_PROMOTED);
    roster_set_role(cluster, CLUSTER_ACTIVE);
    return true;
}

/* Serves as `activate` and `flush`, which have nothing to do: the takeover has been committed by
 * then, and bodies are always copied. */
static bool has_not_failed(struct log *log)
{
    return !cluster_of(log)->has_failed;
}

/* No record may be dropped. A full database makes appends fail, and they are tried again. */
static bool make_room(struct log *log, uint64_t bytes)
{
    return true;
}

static bool close_log(struct log *log)
{
    struct cluster *cluster = cluster_of(log);
    cluster->is_request_stale = cluster->channels[CHANNEL_LOG].is_busy;
    list_append_all(&cluster->stale_rows, &cluster->writer.rows);
    if (!cluster->is_request_stale)
        writer_free_rows(&cluster->stale_rows);
    free(cluster->segments.starts);
    roster_set_role(cluster, CLUSTER_FENCED);
    cluster->has_log = false;
    return true;
}

struct log *cluster_new_log(struct cluster *cluster)
{
    static const struct log_methods methods = {
        .load = load,
        .acquire = acquire,
        .activate = has_not_failed,
        .make_room = make_room,
        .append = writer_append,
        .end_batch = writer_end_batch,
        .roll = writer_roll,
        .trim = writer_trim,
        .collect = collect,
        .submit = submit,
        .next_turn = next_turn,
        .flush = has_not_failed,
        .close = close_log,
    };
    assert(!cluster->has_log);
    cluster->has_log = true;
    cluster->state.reloads += cluster->state.role == CLUSTER_FENCED;
    cluster->log = (struct log){
        .methods = &methods,
        .is_shared = true,
        .end = {1, ROW_FIRST_POSITION, ROW_FIRST_POSITION},
        .segment_size = cluster->setup.segment_size,
        .room = UINT64_MAX,
    };
    cluster->last = (struct row){0};
    cluster->segments = (struct segments){0};
    cluster->follower = (struct follower){0};
    cluster->sweeper = (struct sweeper){0};
    cluster->writer = (struct writer){.pacer.poll_time = cluster->setup.spins ? POLL_TIME : 0};
    list_init(&cluster->writer.rows);
    roster_set_role(cluster, CLUSTER_LOADING);
    return &cluster->log;
}

struct cluster *cluster_new(const struct cluster_setup *setup)
{
    struct cluster *cluster = calloc(1, sizeof *cluster);
    if (!cluster)
        return NULL;
    cluster->setup = *setup;
    cluster->import.source = setup->import;
    list_init(&cluster->stale_rows);
    return cluster;
}

void cluster_close(struct cluster *cluster)
{
    struct database *database = cluster->setup.database;
    bool can_leave = cluster->roster.is_listed && !cluster->channels[CHANNEL_ROSTER].has_failed;

    assert(!cluster->has_log);
    if (cluster->import.source)
        cluster->import.source->methods->close(cluster->import.source);
    roster_ask_to_leave(cluster, &cluster->farewell);
    if (database->close(database, can_leave ? &cluster->farewell : NULL)) {
        writer_free_rows(&cluster->stale_rows);
        free(cluster);
    }
}

const struct cluster_state *cluster_state(const struct cluster *cluster)
{
    return &cluster->state;
}

const char *cluster_role_name(enum cluster_role role)
{
    static const char *const names[] = {
        [CLUSTER_LOADING] = "loading",         [CLUSTER_STANDBY] = "standby",
        [CLUSTER_TAKING_OVER] = "taking-over", [CLUSTER_PROMOTED] = "active",
        [CLUSTER_ACTIVE] = "active",           [CLUSTER_HANDING_OVER] = "handing-over",
        [CLUSTER_FENCED] = "fenced",
    };
    return names[role];
}

void cluster_set_address(struct cluster *cluster, const char *address)
{
    snprintf(cluster->address, sizeof cluster->address, "%s", address);
    cluster->roster.report_at = 0;
}

void cluster_hint(struct cluster *cluster, uint64_t epoch, enum cluster_hint hint)
{
    if (epoch != cluster->state.epoch)
        return;
    cluster->hint = hint;
    cluster->hint_until = cluster->log.now + HINT_LIFETIME;
}

bool cluster_has_successor(const struct cluster *cluster, const char *address)
{
    return roster_find_successor(cluster, address);
}
