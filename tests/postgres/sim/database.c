/* A model of what schema.sql does. A call takes effect at one instant, and writes queue up for
 * theirs, as they do for the queue's lock. */
#include "world.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_ROWS = 1 << 15 };

struct tables {
    uint64_t epoch, writer;
    size_t count;
    const struct row *rows[MAX_ROWS];
};

struct kept_row {
    struct kept_row *next;
    struct row row;
    char data[];
};

enum mishap { NO_MISHAP, LOSES_REQUEST, LOSES_REPLY, IS_CANCELLED, COMES_LATE, MISHAP_COUNT };

struct call {
    struct call *next;
    struct host *host;      /* NULL once nobody waits for the answer */
    struct request *origin; /* NULL once it is answered */
    struct request request;
    enum mishap mishap;
    nanos runs_at, answers_at; /* NEVER when done, or not yet known */
};

static struct tables visible, replicated, backup;
static struct kept_row *kept_rows;
static struct call *calls;
static nanos lock_free_at;
static struct member members[CLUSTER_MAX_SERVERS]; /* `silence` holds when each was seen */
static size_t member_count;

static void copy_tables(struct tables *to, const struct tables *from)
{
    memcpy(to, from, (size_t)((const char *)&from->rows[from->count] - (const char *)from));
}

static const struct row *keep(const struct row *row)
{
    struct kept_row *kept = malloc(sizeof *kept + row->data.length);
    *kept = (struct kept_row){kept_rows, *row};
    kept->row.data.data = memcpy(kept->data, row->data.data, row->data.length);
    kept_rows = kept;
    return &kept->row;
}

/* The index of the first row from that position on. */
static size_t find(uint64_t position)
{
    size_t index = visible.count;
    while (index > 0 && visible.rows[index - 1]->position >= position)
        index--;
    return index;
}

static struct row row_at(uint64_t position)
{
    size_t index = find(position);
    bool is_there = index < visible.count && visible.rows[index]->position == position;
    return is_there ? *visible.rows[index] : (struct row){0};
}

static struct row last_row(bool with_drafts)
{
    for (size_t i = visible.count; i-- > 0;) {
        if (with_drafts || visible.rows[i]->first > 0)
            return *visible.rows[i];
    }
    return (struct row){0};
}

static void run_read(struct host *host, struct read_request *read)
{
    read->head = last_row(true);
    read->tip = last_row(false);
    uint64_t from = read->from > 0 ? read->from : read->tip.first;
    size_t begin = find(from), end = find(min(from + read->bytes, read->tip.position + 1));

    read->row_count = saturating_sub(end, begin);
    read->rows = host->read_rows = realloc(host->read_rows, (end + 1) * sizeof(struct row));
    for (size_t i = 0; i < read->row_count; i++)
        host->read_rows[i] = *visible.rows[begin + i];
}

static bool run_append(const struct write_request *write)
{
    const struct row *row = &write->row;
    uint64_t there = row_at(row->position).checksum;
    bool may_write =
        row->epoch == visible.epoch && row->writer == visible.writer &&
        (row->previous == 0 || row_at(write->previous_position).checksum == row->previous) &&
        (there == 0 || there == row->checksum);

    if (may_write && there == 0) {
        size_t index = find(row->position);
        if (visible.count == MAX_ROWS)
            abort();
        for (size_t i = visible.count++; i > index; i--)
            visible.rows[i] = visible.rows[i - 1];
        visible.rows[index] = keep(row);
    }
    return may_write;
}

static bool run_take(const struct write_request *write)
{
    if (last_row(true).checksum == write->head) {
        visible.count = find(last_row(false).position + 1);
        visible.epoch = write->row.epoch;
        visible.writer = write->row.writer;
    }
    return run_append(write);
}

/* Whoever appends is the writer, and its row the log's end. */
static bool run_unfenced_append(const struct write_request *write)
{
    visible.count = find(write->row.position);
    visible.rows[visible.count++] = keep(&write->row);
    visible.epoch = write->row.epoch;
    visible.writer = write->row.writer;
    return true;
}

static int compare_members(const void *a, const void *b)
{
    const struct cluster_server *first = &((const struct member *)a)->server,
                                *second = &((const struct member *)b)->server;
    int order = strcmp(first->address, second->address);
    return order != 0 ? order : first->silence < second->silence ? -1 : 1;
}

static void run_report(struct report_request *report)
{
    size_t kept = 0;
    for (size_t i = 0; i < member_count; i++) {
        if (members[i].id != report->self.id && world.now - members[i].server.silence < 20 * SECOND)
            members[kept++] = members[i];
    }
    member_count = min(kept + 1, CLUSTER_MAX_SERVERS);
    members[member_count - 1] = report->self;
    members[member_count - 1].server.silence = world.now;

    report->clock = world.now + world.database_clock;
    report->member_count = member_count;
    for (size_t i = 0; i < member_count; i++) {
        report->members[i] = members[i];
        report->members[i].server.silence = world.now - members[i].server.silence;
        report->members[i].server.is_self = false;
    }
    qsort(report->members, member_count, sizeof *members, compare_members);
}

static void run_sweep(const struct sweep_request *sweep)
{
    size_t gone = find(min(sweep->before, last_row(false).first));
    visible.count -= gone;
    for (size_t i = 0; i < visible.count; i++)
        visible.rows[i] = visible.rows[i + gone];
}

static bool is_write(const struct request *request)
{
    return request->kind == REQUEST_APPEND || request->kind == REQUEST_TAKE;
}

static void run_write(struct call *call)
{
    struct request *request = &call->request;
    bool (*run)(const struct write_request *) = request->kind == REQUEST_TAKE ? run_take
                                                : world.has_no_fence          ? run_unfenced_append
                                                                              : run_append;
    if (!run(&request->write))
        request->outcome = REQUEST_REFUSED;
    else if (call->mishap != IS_CANCELLED)
        copy_tables(&replicated, &visible);
}

static nanos trip(const struct host *host)
{
    return 50 * MICROSECOND + world_draw(200 * MICROSECOND) + host->latency;
}

static void run_call(struct call *call)
{
    struct request *request = &call->request;
    call->runs_at = NEVER;
    if (is_write(request))
        run_write(call);
    else if (request->kind == REQUEST_SWEEP)
        run_sweep(&request->sweep);
    else if (request->kind == REQUEST_REPORT)
        run_report(&request->report);
    else if (call->origin && call->mishap == NO_MISHAP)
        run_read(call->host, &request->read);
    if (call->origin && call->answers_at == NEVER)
        call->answers_at = world.now + trip(call->host);
}

static void answer(struct call *call)
{
    struct request *request = &call->request;
    if (call->mishap != NO_MISHAP || call->host->cut_off_until > world.now) {
        world.lost_replies += call->runs_at == NEVER && call->mishap == LOSES_REPLY;
        call->origin->outcome = REQUEST_FAILED;
        snprintf(call->origin->error, sizeof request->error, "the connection broke");
    } else {
        if (request->kind == REQUEST_REPORT)
            request->report.answered_at = world.now + call->host->clock;
        *call->origin = *request;
    }
    call->host->is_woken = true;
    call->origin = NULL;
    call->answers_at = NEVER;
}

static void start(struct database *database, enum channel channel, struct request *request)
{
    struct host *host = container_of(database, struct host, database);
    struct call *call = host->calls[channel] = malloc(sizeof *call);
    *call = (struct call){calls, host, request, *request, .answers_at = NEVER};
    calls = call;

    call->request.outcome = REQUEST_DONE;
    call->runs_at = latest(world.now + trip(host), world.frozen_until);
    if (request->kind == REQUEST_REPORT)
        call->request.report.asked_at = world.now + host->clock;
    if (world.mishap_odds > 0 && rng_one_in(&world.rng, world.mishap_odds))
        call->mishap = 1 + rng_below(&world.rng, MISHAP_COUNT - 1);

    if (world.down_until > world.now || host->cut_off_until > world.now ||
        call->mishap == LOSES_REQUEST) {
        call->mishap = LOSES_REQUEST;
        call->runs_at = NEVER;
        call->answers_at = world.now + trip(host);
        return;
    }
    if (call->mishap == COMES_LATE) {
        world.late_calls++;
        call->answers_at = world.now + trip(host);
        call->runs_at += world_draw(3 * SECOND);
    } else if (is_write(request)) {
        call->runs_at = lock_free_at = latest(call->runs_at, lock_free_at) + world.commit_time;
    }
    if (is_write(request))
        call->request.write.row = *keep(&request->write.row);
}

static bool collect(struct database *database, enum channel channel)
{
    struct call **call = &container_of(database, struct host, database)->calls[channel];
    if (!*call || (*call)->origin)
        return false;
    (*call)->host = NULL;
    *call = NULL;
    return true;
}

/* As in a kill: there is no farewell, and what has been sent still runs. */
static bool detach(struct database *database, struct request *farewell)
{
    struct host *host = container_of(database, struct host, database);
    for (struct call *call = calls; call; call = call->next) {
        if (call->host == host) {
            call->host = NULL;
            call->origin = NULL;
            call->answers_at = NEVER;
        }
    }
    free(host->read_rows);
    return true;
}

void database_attach(struct host *host)
{
    host->database = (struct database){start, collect, detach};
}

nanos database_next_event(void)
{
    nanos next = NEVER;
    for (const struct call *call = calls; call; call = call->next)
        next = earliest(next, earliest(call->runs_at, call->answers_at));
    return next;
}

void database_step(void)
{
    for (struct call **link = &calls, *call; (call = *link);) {
        if (call->runs_at <= world.now)
            run_call(call);
        if (call->answers_at <= world.now)
            answer(call);
        if (!call->host && call->runs_at == NEVER) {
            *link = call->next;
            free(call);
        } else {
            link = &call->next;
        }
    }
}

void database_fail_over(void)
{
    copy_tables(&visible, &replicated);
    lock_free_at = world.frozen_until = 0;
    for (struct call *call = calls; call; call = call->next) {
        call->mishap = LOSES_REQUEST;
        call->runs_at = NEVER;
        call->answers_at = call->origin ? world.now : NEVER;
    }
}

void database_back_up(void)
{
    copy_tables(&backup, &visible);
}

void database_go_back(void)
{
    copy_tables(&replicated, &backup);
    database_fail_over();
}

uint64_t database_epoch(void)
{
    return visible.epoch;
}

uint64_t database_bytes(void)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < visible.count; i++)
        bytes += ROW_OVERHEAD + visible.rows[i]->data.length;
    return bytes;
}

void database_begin(void)
{
    static const struct tables empty;
    copy_tables(&backup, &empty);
    database_go_back();
    member_count = 0;
}

void database_end(void)
{
    database_fail_over();
    database_step();
    for (struct kept_row *kept; (kept = kept_rows); free(kept))
        kept_rows = kept->next;
}
