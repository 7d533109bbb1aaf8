#include "compaction.h"

#include "base/log.h"
#include "room.h"

#include <errno.h>
#include <inttypes.h>

enum {
    /* Bytes copied for each that clients add. Compaction starts when dead bytes are 2/3 of the live
     * ones, so they are still fewer by the time that it has been through them all. */
    PACE = 6,
    /* A slice grows to keep pace, up to about a millisecond's worth. */
    SLICE_BYTES = 128 * 1024,
    SLICE_BYTES_MAX = 2 << 20,
    SLICE_STEPS = 2048,
    /* It pauses at a smaller backlog than clients do, unless it has fallen behind them. */
    PAUSE_AT_BACKLOG = 2 << 20,
    /* Dead bytes that are tolerated even when the disk is full. */
    LEAST_ALLOWANCE = 1024,
};

static uint64_t used(const struct appender *appender)
{
    return appender->log->end.bytes - appender->usage->oldest->start.bytes;
}

static uint64_t tolerated(const struct usage *usage)
{
    return usage->live + usage->live / 3 * 2;
}

uint64_t compaction_headroom(const struct compaction *compaction)
{
    return saturating_sub(tolerated(compaction->appender->usage), used(compaction->appender));
}

static bool is_wanted(const struct appender *appender, bool is_disk_full)
{
    const struct usage *usage = appender->usage;
    uint64_t limit = is_disk_full ? usage->live + usage->live / 8
                                  : tolerated(usage) + appender->log->segment_size;
    return used(appender) > limit + LEAST_ALLOWANCE ||
           usage->oldest->start.segment < appender->log->rewrite_before;
}

/* Takes at least one of `steps`. False if there is no room. */
static bool copy_one(struct compaction *compaction, int *steps)
{
    struct appender *appender = compaction->appender;
    struct usage *usage = appender->usage;
    struct journal_item *item = usage_find_item(usage->oldest);
    struct job *job = item ? NULL : usage_find_job(usage->oldest, appender->engine, steps);
    if (!item && !job)
        return true;

    uint64_t bound = item ? record_item_bound(item) : record_job_bound(job);
    if (!room_claim(usage, appender->log, CLAIM_COPY, bound))
        return false;
    if (item) {
        appender_write_item(appender, item);
    } else {
        usage_remove_job(usage, job);
        appender_write_job(appender, job);
    }
    appender_end_batch(appender);
    compaction->copies++;
    --*steps;
    return true;
}

/* Ends the only segment, so that it can be compacted. That wastes what is left of it, so the spares
 * alone must have the room for the copies. */
static bool leave_current_segment(struct appender *appender)
{
    struct log *log = appender->log;
    if (!log->methods->roll(log, room_needed(appender->usage, log, CLAIM_CHANGE, 0)))
        return false;
    appender_follow_log(appender);
    return appender->usage->oldest != appender->usage->current;
}

/* False if there is no room. */
static bool run_slice(struct compaction *compaction, uint64_t bytes, bool is_disk_full)
{
    struct appender *appender = compaction->appender;
    struct usage *usage = appender->usage;
    uint64_t end = appender->log->end.bytes + bytes;

    for (int steps = SLICE_STEPS;
         steps > 0 && appender->log->end.bytes < end && is_wanted(appender, is_disk_full);
         usage_drop_empty(usage)) {
        if (!(usage->oldest == usage->current ? leave_current_segment(appender)
                                              : copy_one(compaction, &steps)))
            return false;
    }
    return true;
}

void compaction_step(struct compaction *compaction, bool is_disk_full)
{
    struct appender *appender = compaction->appender;
    struct log *log = appender->log;
    uint64_t start = log->end.bytes;

    usage_drop_empty(appender->usage);
    /* Debt slows clients down. A full disk's stricter limit adds none, so workers can drain it. */
    uint64_t debt =
        is_wanted(appender, false) ? compaction->debt + PACE * (start - compaction->last_end) : 0;

    compaction->has_more = false;
    if (log->is_stalled || !is_wanted(appender, is_disk_full)) {
        debt = 0;
    } else if (log->backlog < PAUSE_AT_BACKLOG + debt && !log->is_short) {
        uint64_t least = min(SLICE_BYTES, log->segment_size / 2);
        compaction->has_more =
            run_slice(compaction, min(max(debt, least), SLICE_BYTES_MAX), is_disk_full);
        debt = compaction->has_more ? saturating_sub(debt, log->end.bytes - start) : 0;
    }
    compaction->debt = debt;
    compaction->last_end = log->end.bytes;
    log->methods->trim(log, appender->usage->oldest->start.segment);
}

bool compaction_copy_all(struct compaction *compaction)
{
    struct appender *appender = compaction->appender;
    struct usage *usage = appender->usage;
    struct log *log = appender->log;
    uint64_t first_new = usage->current->start.segment;

    for (usage_drop_empty(usage); usage->oldest->start.segment < first_new;
         usage_drop_empty(usage)) {
        if (!copy_one(compaction, &(int){SLICE_STEPS})) {
            log_line("cannot write a new log: %s; it needs about %" PRIu64 " MB", strerror(ENOSPC),
                     (usage->live + usage->deletion_room + log->segment_size) / 1000000 + 1);
            return false;
        }
        if (log->backlog > PAUSE_AT_BACKLOG && !log->methods->flush(log))
            return false;
        appender_unpin(appender, log->committed);
    }
    return true;
}
