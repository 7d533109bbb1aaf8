/* On the active server: has the rows deleted that neither the queue nor a standby needs. */
#include "parts.h"

#define SWEEP_INTERVAL (500 * MILLISECOND)

/* Both count in segments. */
enum {
    /* Rows are kept for a standby that is behind by the log's length and this much more. */
    KEPT_FOR_STANDBY = 256,
    /* The least that is deleted between two vacuums. */
    VACUUM_AFTER = 4,
};

static uint64_t log_length(const struct cluster *cluster)
{
    return cluster->log.end.bytes - cluster->last.first;
}

/* Moves `before` back to the first row that a standby has yet to read. */
static uint64_t keep_for_standbys(const struct cluster *cluster, uint64_t before)
{
    uint64_t most_behind = log_length(cluster) + KEPT_FOR_STANDBY * cluster->log.segment_size;
    uint64_t oldest_kept = max(saturating_sub(before, most_behind), cluster->sweeper.swept);

    for (size_t i = 0; i < cluster->roster.member_count; i++) {
        const struct member *member = &cluster->roster.members[i];
        if (roster_is_following(cluster, member) && member->position > 0 &&
            member->position >= oldest_kept)
            before = min(before, member->position);
    }
    return before;
}

bool sweeper_ask(struct cluster *cluster, struct request *request)
{
    struct sweeper *sweeper = &cluster->sweeper;
    const struct log *log = &cluster->log;
    if (log->now < sweeper->sweep_at)
        return false;
    sweeper->sweep_at = log->now + SWEEP_INTERVAL;
    if (cluster->last.first == 0)
        return false;

    /* Dead rows stay for one more interval, so that a server that has just begun to load them has
     * time to report that. */
    uint64_t before = keep_for_standbys(cluster, sweeper->sweepable);
    sweeper->sweepable = cluster->last.first;
    if (before <= max(sweeper->swept, ROW_FIRST_POSITION))
        return false;

    uint64_t vacuum_after = max(VACUUM_AFTER * log->segment_size, log_length(cluster) / 8);
    request->kind = REQUEST_SWEEP;
    request->sweep = (struct sweep_request){before, before - sweeper->vacuumed >= vacuum_after};
    return true;
}

void sweeper_take(struct cluster *cluster, const struct sweep_request *sweep)
{
    if (!cluster_is_writing(cluster))
        return;
    cluster->sweeper.swept = sweep->before;
    if (sweep->vacuums)
        cluster->sweeper.vacuumed = sweep->before;
}
