#include "recorder.h"

#include "room.h"

static struct recorder *recorder_of(const struct journal *journal)
{
    return container_of(journal, struct recorder, journal);
}

static struct appender *appender_of(const struct journal *journal)
{
    return recorder_of(journal)->appender;
}

static bool claim(struct appender *appender, enum claim kind, uint64_t bytes)
{
    return room_claim(appender->usage, appender->log, kind, bytes);
}

/* A job's `store_tag` has only the low bits of its segment's number, so the log must not have more
 * segments than those can tell apart. Half are kept for what workers and compaction append. */
static bool can_take_puts(const struct log *log)
{
    return !log->is_stalled &&
           log->end.segment - log->oldest_segment < 1 << (USAGE_SEGMENT_BITS - 1);
}

static bool has_room_for_job(struct journal *journal, const struct job *job)
{
    struct appender *appender = appender_of(journal);
    appender_end_batch(appender);
    bool has_room = can_take_puts(appender->log) &&
                    claim(appender, CLAIM_PUT, record_job_bound(job) + usage_deletion_room(job));
    recorder_of(journal)->is_refusing = !has_room;
    return has_room;
}

static bool would_take_put(const struct journal *journal, uint32_t size)
{
    const struct appender *appender = appender_of(journal);
    const struct log *log = appender->log;
    return can_take_puts(log) &&
           (!log->is_full ||
            log->room >= room_needed(appender->usage, log, CLAIM_PUT, (uint64_t)size + RECORD_MAX));
}

static bool has_room(struct journal *journal, size_t records, size_t note_size)
{
    struct appender *appender = appender_of(journal);
    return !appender->log->is_stalled &&
           claim(appender, CLAIM_CHANGE, (uint64_t)records * RECORD_MAX + note_size);
}

/* Replies to the change wait for this position. */
static void publish_appended(struct journal *journal)
{
    journal->appended = appender_of(journal)->log->end.bytes;
}

static void job_added(struct journal *journal, struct job *job)
{
    struct appender *appender = appender_of(journal);
    if (appender->engine->is_passive) {
        uint64_t size = recorder_of(journal)->applied_size;
        usage_add_job(appender->usage, job, size > 0 ? size : appender_measure_job(appender, job));
        return;
    }
    appender_write_job(appender, job);
    publish_appended(journal);
}

static void job_changed(struct journal *journal, struct job *job, struct job_change change)
{
    struct appender *appender = appender_of(journal);
    usage_change_job(appender->usage, job, change.old_text_size,
                     appender_measure_job(appender, job));
    if (appender->engine->is_passive ||
        (change.need == NEED_OPTIONAL &&
         !claim(appender, CLAIM_CHANGE, record_change_bound(job, change))))
        return;
    appender_write_change(appender, job, change);
    publish_appended(journal);
}

static void job_removed(struct journal *journal, struct job *job)
{
    struct appender *appender = appender_of(journal);
    usage_remove_job(appender->usage, job);
    if (appender->engine->is_passive)
        return;
    appender_write_deletion(appender, job->id);
    publish_appended(journal);
}

static void item_changed(struct journal *journal, struct journal_item *item, enum journal_need need)
{
    struct appender *appender = appender_of(journal);
    if (appender->engine->is_passive) {
        usage_add_item(appender->usage, item, appender_measure_item(appender, item));
    } else if (need != NEED_OPTIONAL || claim(appender, CLAIM_CHANGE, record_item_bound(item))) {
        appender_write_item(appender, item);
        publish_appended(journal);
    }
}

static void item_removed(struct journal *journal, struct journal_item *item)
{
    usage_remove_item(appender_of(journal)->usage, item);
}

static void item_moved(struct journal *journal, const struct journal_item *old,
                       struct journal_item *item)
{
    usage_relink_item(old, item);
}

static uint64_t segment_of(const struct journal *journal, const struct job *job)
{
    return usage_segment_of(appender_of(journal)->usage, job)->start.segment;
}

void recorder_init(struct recorder *recorder, struct appender *appender)
{
    *recorder = (struct recorder){
        .journal = {.has_room_for_job = has_room_for_job,
                    .has_room = has_room,
                    .would_take_put = would_take_put,
                    .job_added = job_added,
                    .job_changed = job_changed,
                    .job_removed = job_removed,
                    .item_changed = item_changed,
                    .item_removed = item_removed,
                    .item_moved = item_moved,
                    .segment_of = segment_of},
        .appender = appender,
    };
}
