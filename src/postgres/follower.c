/* Reads the log into a passive engine, and takes over when it has stood still for long enough.
 *
 * A read can hold a hundred thousand records, and the server has clients to relay, so it is applied
 * over many turns. Nobody sees the engine meanwhile, and it is only promoted between reads.
 *
 * Only time in which the database answers promptly counts as standing still. So an outage, or a
 * pause of the database or of this server, is not held against the active server. */
#include "parts.h"

#include "base/log.h"

#include <inttypes.h>

#define POLL_INTERVAL (20 * MILLISECOND)
/* The most that the time between two answers counts for. */
#define LONGEST_STEP (100 * MILLISECOND)

#define PATIENCE_IF_GONE (3 * HEARTBEAT_INTERVAL)
#define PATIENCE (1500 * MILLISECOND)
#define PATIENCE_IF_ALIVE (5 * SECOND)

/* A standby whose clock has slipped, as in a suspended machine, has wrong deadlines. */
#define DRIFT_LIMIT SECOND
#define DRIFT_PATIENCE (3 * SECOND)

/* A standby that is this many reads behind counts as loading again. */
enum { LAG_LIMIT = 64 };

bool follower_ask(struct cluster *cluster, struct request *request)
{
    if (cluster->follower.read || cluster->log.now < cluster->follower.read_at)
        return false;
    if (!roster_knows_clock(&cluster->roster)) {
        cluster->follower.read_at = cluster->log.now + POLL_INTERVAL;
        return false;
    }
    request->kind = REQUEST_READ;
    request->read = (struct read_request){
        .from = cluster->last.position > 0 ? row_end(&cluster->last) : 0,
        .bytes = cluster->setup.row_size,
    };
    return true;
}

static void load_again(struct cluster *cluster, const char *why)
{
    log_line("%s; loading the queue again", why);
    cluster->failed_loads = cluster->follower.has_caught_up ? 0 : cluster->failed_loads + 1;
    roster_set_role(cluster, CLUSTER_FENCED);
}

static bool accept_verdict(struct cluster *cluster, const struct row *row, enum log_verdict verdict)
{
    static const char *const faults[] = {
        [LOG_DAMAGED] = "is damaged",
        [LOG_TOO_NEW] = "was written by a later release",
        [LOG_NO_MEMORY] = "does not fit in memory",
    };
    if (verdict != LOG_ACCEPTED)
        cluster_fail(cluster, "the row of beanstalkd.log at position %" PRIu64 " %s", row->position,
                     faults[verdict]);
    return verdict == LOG_ACCEPTED;
}

static bool begin_row(struct cluster *cluster, const struct row *row)
{
    if (row->data.length > 0 && cluster->import.is_unsaved) {
        import_refuse(cluster);
        return false;
    }
    if (cluster->last.position == 0 || row->segment != cluster->log.end.segment)
        segments_begin(cluster, row->segment, row->position);
    cluster->follower.rest = (struct log_batch){cluster->log.end, row_end(row), .bytes = row->data};
    return accept_verdict(cluster, row,
                          row->checksum == row_checksum(row) ? LOG_ACCEPTED : LOG_DAMAGED);
}

/* False if the budget has run out first, or the cluster has failed. */
static bool apply_row(struct cluster *cluster, const struct row *row, int *budget)
{
    struct follower *follower = &cluster->follower;
    struct log_consumer *consumer = follower->consumer;
    struct log_batch *rest = &follower->rest;

    if (rest->bytes.length == 0 && !begin_row(cluster, row))
        return false;
    if (rest->bytes.length > 0 &&
        (!accept_verdict(cluster, row, consumer->apply_part(consumer, rest, budget)) ||
         rest->bytes.length > 0))
        return false;

    follower->has_records |= row->data.length > 0;
    cluster->last = *row;
    cluster->log.end.bytes = row_end(row);
    segments_drop_before(cluster, row->first);
    return true;
}

static bool comes_next(const struct cluster *cluster, const struct row *row, const struct row *tip)
{
    const struct row *last = &cluster->last;
    return last->position == 0 ? row->position == tip->first
                               : row->position == row_end(last) && row->previous == last->checksum;
}

/* Once `count` of the read's rows have been applied, and no more of them can be. False if the
 * engine cannot follow the log. */
static bool check_continuity(struct cluster *cluster, const struct read_request *read, size_t count)
{
    const struct row *last = &cluster->last, *tip = &read->tip;
    if (count == read->row_count && (count > 0 || last->checksum == tip->checksum))
        return true;

    if (last->position > 0 && tip->first > last->position) {
        load_again(cluster, "the rows that this server needs next are gone");
    } else if (last->position > 0 && count == 0) {
        cluster->has_gone_back = true;
        cluster->state.rollbacks++;
        load_again(cluster, "the database has lost rows that this server had read");
    } else {
        load_again(cluster, "the log has a gap, as if rows had been deleted by hand");
    }
    return false;
}

static nanos patience(const struct cluster *cluster)
{
    const struct row *head = &cluster->head;
    uint64_t id = cluster->setup.id;
    enum cluster_hint hint =
        cluster->log.now < cluster->hint_until ? cluster->hint : CLUSTER_PEER_UNKNOWN;

    /* Gives the active server time to write again what the database has lost. */
    if (cluster->has_gone_back || head->epoch < cluster->highest_epoch)
        return PATIENCE_IF_ALIVE;
    if (head->position == 0 || head->successor == id ||
        (head->successor == SUCCESSOR_ANYONE && head->writer != id))
        return 0;
    if (head->successor != 0 || head->writer == id || hint == CLUSTER_PEER_GONE)
        return PATIENCE_IF_GONE;
    for (size_t i = 0; i < cluster->roster.member_count; i++) {
        const struct member *member = &cluster->roster.members[i];
        if (member->id == head->writer && strcmp(member->server.address, cluster->address) == 0)
            return PATIENCE_IF_GONE; /* it was this server, before a restart */
    }
    return hint == CLUSTER_PEER_REACHABLE ? PATIENCE_IF_ALIVE : PATIENCE;
}

static void consider_taking_over(struct cluster *cluster)
{
    if (!cluster->roster.is_listed || !import_settle(cluster))
        return;
    /* A server that is active on a queue with nothing in it makes way for an import. */
    bool imports = cluster->import.is_unsaved;
    if (cluster->follower.still_for >= patience(cluster) || (imports && cluster->head.first > 0)) {
        roster_set_role(cluster, CLUSTER_TAKING_OVER);
        writer_take_over(cluster, imports);
    }
}

void follower_take(struct cluster *cluster, const struct read_request *read)
{
    struct follower *follower = &cluster->follower;
    nanos now = cluster->log.now, step = min(elapsed(follower->answered_at, now), LONGEST_STEP);
    bool is_still = follower->answered_at > 0 && read->head.checksum == cluster->head.checksum;

    follower->answered_at = now;
    follower->still_for = is_still ? follower->still_for + step : 0;
    roster_see_head(cluster, &read->head);
    if (!follower->has_clock) {
        cluster->log.clock_offset = cluster->roster.clock_offset + read->tip.clock_skew;
        follower->has_clock = true;
        cluster->roster.report_at = now; /* so that the rows that it needs are kept */
    }
    follower->read = read;
    follower->rows_applied = 0;

    bool has_drifted = roster_clock_drift(cluster, read->tip.clock_skew) > DRIFT_LIMIT;
    follower->drifted_for = has_drifted ? follower->drifted_for + step : 0;
    if (follower->drifted_for > DRIFT_PATIENCE && !is_still)
        load_again(cluster, "this server's clock has slipped against the active one's");
}

static void finish_read(struct cluster *cluster, const struct read_request *read)
{
    struct follower *follower = &cluster->follower;
    nanos now = cluster->log.now;

    cluster->state.is_draining = read->tip.flags & ROW_IS_DRAINING;
    follower->lag = row_end(&read->tip) - row_end(&cluster->last);
    follower->read_at = follower->lag > 0 ? now : now + POLL_INTERVAL;
    if (follower->lag > LAG_LIMIT * cluster->setup.row_size)
        roster_set_role(cluster, CLUSTER_LOADING);
    if (follower->lag == 0) {
        follower->has_caught_up = true;
        roster_set_role(cluster, CLUSTER_STANDBY);
        consider_taking_over(cluster);
    }
}

void follower_apply(struct cluster *cluster)
{
    struct follower *follower = &cluster->follower;
    const struct read_request *read = follower->read;
    size_t *count = &follower->rows_applied;
    int budget = cluster->setup.records_per_turn;
    if (!read)
        return;

    for (; *count < read->row_count && comes_next(cluster, &read->rows[*count], &read->tip);
         ++*count) {
        if (!apply_row(cluster, &read->rows[*count], &budget))
            return;
    }
    follower->read = NULL;
    if (check_continuity(cluster, read, *count))
        finish_read(cluster, read);
}
