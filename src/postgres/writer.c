/* Makes rows of the store's batches, and commits them in order, one at a time. What arrives during
 * a commit joins the next row, and the pacer says when that has waited long enough for more.
 *
 * A row is sent again, unchanged, until the database gives a clean answer. If that is a refusal,
 * the writer looks at the log's head. Either another server has taken over, or the database has
 * gone back in time. In that case the engine still has everything, so the writer takes a new epoch
 * and has the store copy the whole state into a draft. Replies wait until that is complete.
 *
 * A draft also bounds the memory that an outage takes. Once too many rows are waiting, the writer
 * makes no more. When those have been committed, it writes a draft in place of the rest. */
#include "parts.h"

#include "base/log.h"

#include <inttypes.h>
#include <stdlib.h>

/* The rows' `clock_skew` is corrected when it is wrong by this much. */
#define SKEW_TOLERANCE (50 * MILLISECOND)

/* Changes are refused once this much has waited for this long. A connection is made to wait much
 * sooner, but only after its first change, so new ones could otherwise fill the memory. */
enum { STALLED_BACKLOG = 32 << 20 };
#define STALLED_AFTER (5 * SECOND)
/* In segments: what may then be added by changes that cannot be refused, such as reservations. */
enum { STALLED_ALLOWANCE = 8 };

struct pending_row {
    struct list link;
    struct row row;
    char *data;
    size_t capacity;
    bool takes_over;
    uint64_t head; /* the checksum of the row that it takes over from */
};

static struct pending_row *oldest_row(const struct writer *writer)
{
    return container_of(writer->rows.next, struct pending_row, link);
}

static void free_row(struct pending_row *pending)
{
    free(pending->data);
    free(pending);
}

void writer_free_rows(struct list *rows)
{
    for (struct list *link; (link = list_pop(rows));)
        free_row(container_of(link, struct pending_row, link));
}

static void drop_rows(struct cluster *cluster)
{
    writer_free_rows(&cluster->writer.rows);
    cluster->writer.open = NULL;
    cluster->log.backlog = 0;
}

/* NULL if memory ran out. */
static struct pending_row *new_row(struct cluster *cluster, uint64_t segment, uint64_t position)
{
    struct pending_row *pending = malloc(sizeof *pending);
    if (!pending) {
        cluster_fail(cluster, "out of memory");
        return NULL;
    }
    *pending = (struct pending_row){.row = {.position = position, .segment = segment}};
    pending->row.data = text_of("");
    list_append(&cluster->writer.rows, &pending->link);
    cluster->log.backlog += ROW_OVERHEAD;
    return cluster->writer.open = pending;
}

/* NULL if memory ran out, or if changes have been dropped: its commit would acknowledge them. */
static struct pending_row *open_row(struct cluster *cluster)
{
    struct log_position *end = &cluster->log.end;
    if (!cluster->writer.open && !cluster->writer.has_overflowed &&
        new_row(cluster, end->segment, end->bytes))
        end->bytes += ROW_OVERHEAD;
    return cluster->writer.open;
}

/* Fills in the open row's columns, which describe the log as it is at the end of that row. */
static void close_row(struct cluster *cluster)
{
    struct writer *writer = &cluster->writer;
    if (!writer->open)
        return;
    if (roster_clock_drift(cluster, writer->clock_skew) > SKEW_TOLERANCE)
        writer->clock_skew = cluster->log.clock_offset - cluster->roster.clock_offset;

    struct row *row = &writer->open->row;
    row->epoch = writer->epoch;
    row->writer = cluster->setup.id;
    row->first = writer->first;
    row->next_id = max(cluster->log.next_id, cluster->log.first_free_id);
    row->instant = cluster->log.now + cluster->log.clock_offset;
    row->clock_skew = writer->clock_skew;
    row->flags = writer->flags;
    row->successor = writer->has_ended ? writer->successor : 0;
    writer->open = NULL;
}

static bool add_bytes(struct pending_row *pending, struct text bytes)
{
    size_t length = pending->row.data.length + bytes.length;
    if (length > pending->capacity) {
        size_t capacity = max(length, 2 * pending->capacity + 1024);
        char *data = realloc(pending->data, capacity);
        if (!data)
            return false;
        pending->row.data.data = pending->data = data;
        pending->capacity = capacity;
    }
    if (bytes.length > 0)
        memcpy(pending->data + pending->row.data.length, bytes.data, bytes.length);
    pending->row.data.length = length;
    return true;
}

static bool takes_changes(const struct cluster *cluster)
{
    return !cluster->writer.has_ended && !cluster->writer.has_overflowed &&
           cluster->state.role != CLUSTER_FENCED && !cluster->has_failed;
}

void writer_append(struct log *log, struct text head, struct text body)
{
    struct cluster *cluster = cluster_of(log);
    struct pending_row *pending = takes_changes(cluster) ? open_row(cluster) : NULL;

    /* The end moves in any case, so that a change that is dropped is not acknowledged. */
    log->end.bytes += head.length + body.length;
    if (!pending)
        return;
    log->backlog += head.length + body.length;
    pacer_add_record(&cluster->writer.pacer);
    if (!add_bytes(pending, head) || !add_bytes(pending, body))
        cluster_fail(cluster, "out of memory");
}

bool writer_roll(struct log *log, uint64_t bytes)
{
    struct cluster *cluster = cluster_of(log);
    if (!cluster_is_writing(cluster) || !takes_changes(cluster))
        return false;
    close_row(cluster);
    segments_begin(cluster, log->end.segment + 1, log->end.bytes);
    return true;
}

void writer_end_batch(struct log *log)
{
    struct cluster *cluster = cluster_of(log);
    const struct pending_row *open = cluster->writer.open;

    if (log->end.bytes - log->end.segment_start >= log->segment_size)
        writer_roll(log, 0);
    else if (open && open->row.data.length >= cluster->setup.row_size)
        close_row(cluster);
}

void writer_trim(struct log *log, uint64_t segment)
{
    struct cluster *cluster = cluster_of(log);
    struct writer *writer = &cluster->writer;
    if (!takes_changes(cluster) || segment < log->rewrite_before)
        return;

    bool ends_draft = writer->first == 0;
    writer->first = segments_find(&cluster->segments, segment);
    segments_drop_before(cluster, writer->first);
    if (ends_draft)
        open_row(cluster);
}

void writer_check_backlog(struct cluster *cluster)
{
    struct writer *writer = &cluster->writer;
    struct log *log = &cluster->log;

    if (!log->is_stalled)
        writer->backlog_limit = log->backlog + STALLED_ALLOWANCE * log->segment_size;
    log->is_stalled =
        log->backlog > STALLED_BACKLOG && elapsed(writer->committed_at, log->now) > STALLED_AFTER;
    if (log->is_stalled && log->backlog > writer->backlog_limit && takes_changes(cluster)) {
        log_line("too many changes are waiting for the database; once it answers, the whole queue "
                 "will be written again from memory");
        close_row(cluster);
        writer->has_overflowed = true;
    }
}

/* Where the row goes that takes over with a draft: after all that anybody has, in a new segment. */
static struct log_position draft_start(const struct cluster *cluster)
{
    const struct log_position *end = &cluster->log.end, *imported = &cluster->import.end;
    return (struct log_position){
        .segment = max(end->segment, imported->segment) + 1,
        .bytes = max(max(end->bytes, imported->bytes), row_end(&cluster->head)),
    };
}

static void begin_draft(struct cluster *cluster, const struct row *row)
{
    cluster->segments.count = 0;
    segments_begin(cluster, row->segment, row->position);
    cluster->log.end.bytes = cluster->log.awaited = row_end(row);
    cluster->log.rewrite_before = row->segment;
}

void writer_take_over(struct cluster *cluster, bool rewrites)
{
    struct writer *writer = &cluster->writer;
    struct log *log = &cluster->log;
    const struct row *last = &cluster->last;
    struct log_position start = rewrites ? draft_start(cluster) : log->end;

    if (!cluster_is_writing(cluster)) {
        writer->first_epoch = cluster->highest_epoch + 1;
        writer->since = max(log->now + log->clock_offset, cluster->head.instant + 1);
        writer->flags =
            last->flags | (cluster->import.is_unsaved ? cluster->import.fingerprint : 0);
        writer->clock_skew = last->clock_skew;
        log->first_free_id = max(last->next_id, cluster->import.next_id);
    }
    writer->epoch = max(cluster->highest_epoch, writer->epoch) + 1;
    writer->has_overflowed = false;
    writer->first = rewrites ? 0 : max(last->first, ROW_FIRST_POSITION);

    struct pending_row *pending = new_row(cluster, start.segment, start.bytes);
    if (!pending)
        return;
    pending->takes_over = true;
    pending->head = cluster->head.checksum;
    close_row(cluster);
    /* An active engine's next changes belong in the draft. A standby leaves its log as it is until
     * the takeover has succeeded, since it may have to go on following. */
    if (cluster_is_writing(cluster))
        begin_draft(cluster, &pending->row);
}

/* Makes the handover's row. That waits for the end of a draft, since nobody can take one over. */
static void end_if_asked(struct cluster *cluster)
{
    struct writer *writer = &cluster->writer;
    if (writer->successor == 0 || writer->has_ended || writer->first == 0 || !open_row(cluster))
        return;
    writer->has_ended = true;
    close_row(cluster);
}

void cluster_hand_over(struct cluster *cluster, const char *address)
{
    if (cluster->state.role != CLUSTER_ACTIVE)
        return;
    const struct member *named = address ? roster_find_successor(cluster, address) : NULL;
    cluster->writer.successor = named ? named->id : SUCCESSOR_ANYONE;
    roster_set_role(cluster, CLUSTER_HANDING_OVER);
    end_if_asked(cluster);
}

bool cluster_set_draining(struct cluster *cluster, bool is_draining, uint64_t *awaited)
{
    struct writer *writer = &cluster->writer;
    if (cluster->state.role != CLUSTER_ACTIVE || writer->has_overflowed)
        return false;
    if (is_draining != cluster->state.is_draining) {
        cluster->state.is_draining = is_draining;
        writer->flags ^= ROW_IS_DRAINING;
        open_row(cluster);
        cluster->log.awaited = cluster->log.end.bytes;
    }
    *awaited = max(*awaited, cluster->log.awaited);
    return true;
}

bool writer_ask(struct cluster *cluster, struct request *request)
{
    struct writer *writer = &cluster->writer;
    if (writer->was_refused) {
        request->kind = REQUEST_READ;
        request->read = (struct read_request){0};
        return true;
    }
    end_if_asked(cluster);
    if (list_is_empty(&writer->rows) &&
        (cluster->log.now < writer->heartbeat_at || !open_row(cluster)))
        return false;

    struct pending_row *pending = oldest_row(writer);
    struct row *row = &pending->row;
    bool is_open = writer->open && pending->link.next == &writer->rows;
    if (!is_open || row->data.length == 0)
        pacer_hurry(&writer->pacer);
    if (!pacer_starts_write(&writer->pacer, cluster->log.now, &writer->write_due))
        return false;
    if (is_open)
        close_row(cluster);
    row->previous = pending->takes_over && row->first == 0 ? 0 : cluster->last.checksum;
    row->checksum = row_checksum(row);
    request->kind = pending->takes_over ? REQUEST_TAKE : REQUEST_APPEND;
    request->write = (struct write_request){*row, cluster->last.position, pending->head};
    writer->write_due = 0;
    writer->heartbeat_at = cluster->log.now + HEARTBEAT_INTERVAL;
    return true;
}

nanos writer_next_turn(const struct cluster *cluster)
{
    const struct writer *writer = &cluster->writer;
    return writer->was_refused || !list_is_empty(&writer->rows) ? writer->write_due
                                                                : writer->heartbeat_at;
}

static void finish_taking_over(struct cluster *cluster, const struct row *row)
{
    if (row->first == 0)
        begin_draft(cluster, row);
    else if (cluster->segments.count == 0)
        segments_begin(cluster, row->segment, row->position);
    cluster->log.end.bytes = row_end(row);
    cluster->state.takeovers++;
    roster_set_role(cluster, CLUSTER_PROMOTED);
}

static void finish_draft(struct cluster *cluster)
{
    log_line(cluster->import.is_unsaved
                 ? "imported the -b directory; it is no longer used, and may be deleted"
                 : "the database has the whole queue again");
    cluster->import.is_unsaved = false;
}

static void take_commit(struct cluster *cluster)
{
    struct log *log = &cluster->log;
    struct pending_row *pending = oldest_row(&cluster->writer);
    const struct row *row = &cluster->last;
    bool was_in_draft = cluster_is_writing(cluster) && row->first == 0;

    pacer_end_write(&cluster->writer.pacer, log->now);
    cluster->last = pending->row;
    cluster->writer.committed_at = log->now;
    log->backlog -= ROW_OVERHEAD + row->data.length;
    if (row->data.length > 0)
        histogram_add(log->sync_time, elapsed(cluster->channels[CHANNEL_LOG].started_at, log->now));
    list_remove(&pending->link);
    free_row(pending);

    if (cluster->state.role == CLUSTER_TAKING_OVER)
        finish_taking_over(cluster, row);
    roster_see_head(cluster, row);
    if (row->first == 0)
        return;
    log->committed = row_end(row);
    log->committed_id = row->next_id - 1;
    if (was_in_draft)
        finish_draft(cluster);
    if (row->successor != 0)
        roster_set_role(cluster, CLUSTER_FENCED);
}

static void take_refusal(struct cluster *cluster)
{
    if (cluster_is_writing(cluster)) {
        cluster->writer.was_refused = true;
        return;
    }
    drop_rows(cluster);
    cluster->writer.epoch = 0;
    cluster->follower.still_for = 0;
    roster_set_role(cluster, CLUSTER_STANDBY);
}

/* Whether the head is this server's, or from before it took over. An earlier epoch does not prove
 * that: a new server may have taken over a database that had gone back by several epochs. */
static bool is_own_past(const struct cluster *cluster, const struct row *head)
{
    const struct writer *writer = &cluster->writer;
    return head->writer == cluster->setup.id ||
           (head->epoch < writer->first_epoch && head->instant < writer->since);
}

static void take_head(struct cluster *cluster, const struct row *head)
{
    struct writer *writer = &cluster->writer;
    writer->was_refused = false;
    drop_rows(cluster);

    if (!is_own_past(cluster, head)) {
        log_line("another server has taken over, with epoch %" PRIu64, head->epoch);
        roster_set_role(cluster, CLUSTER_FENCED);
        roster_see_head(cluster, head);
        return;
    }
    log_line("the database has lost commits, as after a failover to an asynchronous standby; "
             "writing the whole queue again from memory");
    cluster->state.rollbacks++;
    cluster->head = *head;
    writer->has_ended = false;
    writer_take_over(cluster, true);
}

void writer_take(struct cluster *cluster, const struct request *request)
{
    if (request->kind == REQUEST_READ)
        take_head(cluster, &request->read.head);
    else if (request->outcome == REQUEST_REFUSED)
        take_refusal(cluster);
    else
        take_commit(cluster);

    const struct writer *writer = &cluster->writer;
    if (writer->has_overflowed && list_is_empty(&writer->rows) && cluster_is_writing(cluster))
        writer_take_over(cluster, true);
}
