#include "commit.h"

static struct watermark_request watermark_at(const struct committer *committer,
                                             struct position reached)
{
    struct watermark_request request = committer->watermark;
    request.value.reached = reached;
    return request;
}

static void mark_synced(struct committer *committer, struct position synced)
{
    committer->synced = synced;
    segments_mark_synced(committer->segments, synced);
}

static void plan_write(struct committer *committer, uint64_t next_id, bool syncs)
{
    struct write_request *write = &committer->write;
    const struct segments *segments = committer->segments;

    committer->writing =
        (struct commit_point){segments_end(segments), segments_log_end(segments).bytes, next_id};
    queue_take(committer->queue, &write->chunks);
    write->syncs = syncs;
    write->writes_watermark = syncs || committer->mode == SYNC_NEVER;
    write->watermark = watermark_at(committer, committer->writing.position);
}

static void finish_write(struct committer *committer)
{
    queue_release(committer->queue, &committer->write.chunks);
    committer->committed = committer->writing;
    if (committer->write.syncs) {
        mark_synced(committer, committer->committed.position);
        histogram_add(committer->sync_time, committer->write.sync_time);
    }
}

static void plan_sync(struct committer *committer, bool with_directory)
{
    struct position end = committer->committed.position;
    syncer_plan(&committer->sync, committer->segments->first_unsynced, watermark_at(committer, end),
                with_directory || end.segment != committer->synced.segment);
    bool leaves_some = position_before(committer->sync.watermark.value.reached, end);
    committer->sync_due = leaves_some ? 0 : NEVER;
}

/* A failed sync is fatal. The kernel may have dropped the writes, and their chunks are gone. */
static bool finish_sync(struct committer *committer)
{
    if (committer->sync.fault.error)
        return directory_fail(committer->directory, &committer->sync.fault);
    mark_synced(committer, committer->sync.watermark.value.reached);
    return true;
}

static void collect_write(struct committer *committer, nanos now)
{
    if (committer->mode == SYNC_ALWAYS)
        pacer_end_write(&committer->pacer, now);
    if (!directory_handle_outcome(committer->directory, &committer->write.fault, &committer->stall,
                                  now))
        return;
    finish_write(committer);
    if (committer->mode == SYNC_PERIODIC)
        committer->sync_due =
            earliest(committer->sync_due, committer->write_started + committer->sync_delay);
}

void committer_collect(struct committer *committer, bool wait, nanos now)
{
    if (committer->is_polling)
        pacer_add_yield(&committer->pacer, io_thread_yield(), now);
    if (io_thread_collect(committer->write_thread, wait))
        collect_write(committer, now);
    if (io_thread_collect(committer->sync_thread, wait) && finish_sync(committer))
        histogram_add(committer->sync_time, committer->sync.sync_time);
}

/* Under -f MS, writes can outrun the syncs that let dead segments go, and would fill the disk. */
static bool outruns_syncs(const struct committer *committer)
{
    const struct segments *segments = committer->segments;
    uint64_t current = segments->current->name.number;
    return io_thread_is_busy(committer->sync_thread) && segments_have_dead(segments) &&
           current - segments->first_unsynced->name.number >
               2 + (current - segments->first_needed->name.number) / 12;
}

static bool can_write(const struct committer *committer)
{
    return !io_thread_is_busy(committer->write_thread) && !outruns_syncs(committer);
}

static bool is_sync_due(const struct committer *committer, nanos now)
{
    const struct segments *segments = committer->segments;
    bool holds_up_removal = segments_have_dead(segments) &&
                            position_before(committer->synced, segments->oldest->dead_at);
    return committer->sync_due <= now || (committer->sync_due != NEVER && holds_up_removal);
}

static void start_write(struct committer *committer, uint64_t next_id, nanos now)
{
    bool syncs = committer->mode == SYNC_ALWAYS;
    if (syncs && !pacer_starts_write(&committer->pacer, now, &committer->write_due))
        return;
    plan_write(committer, next_id, syncs);
    committer->write_started = now;
    io_thread_start(committer->write_thread, writer_run, &committer->write);
}

void committer_start(struct committer *committer, uint64_t next_id, bool may_write, nanos now)
{
    bool has_chunks = committer->queue->busy_count > 0;
    committer->write_due = NEVER;
    if (has_chunks && may_write && can_write(committer) && committer->stall.retry_at <= now)
        start_write(committer, next_id, now);
    committer->is_polling = pacer_polls(&committer->pacer, now);

    if (!io_thread_is_busy(committer->sync_thread) && is_sync_due(committer, now)) {
        plan_sync(committer, false);
        io_thread_start(committer->sync_thread, syncer_run, &committer->sync);
    }
}

nanos committer_next_turn(const struct committer *committer, bool may_write)
{
    if (committer->is_polling)
        return 0;
    nanos next = io_thread_is_busy(committer->sync_thread) ? NEVER : committer->sync_due;
    next = earliest(next, committer->write_due);
    bool retries = committer->stall.retry_at > 0 && may_write && can_write(committer);
    return retries ? earliest(next, committer->stall.retry_at) : next;
}

bool committer_flush(struct committer *committer, uint64_t next_id)
{
    if (committer->directory->has_failed)
        return false;
    plan_write(committer, next_id, false);
    writer_run(&committer->write);
    if (committer->write.fault.error)
        return directory_fail(committer->directory, &committer->write.fault);
    finish_write(committer);
    return true;
}

bool committer_sync(struct committer *committer)
{
    do {
        plan_sync(committer, true);
        syncer_run(&committer->sync);
        if (!finish_sync(committer))
            return false;
    } while (committer->sync_due != NEVER);
    return true;
}

void committer_free(struct committer *committer)
{
    queue_release(committer->queue, &committer->write.chunks);
    disk_close_file(committer->write.disk, committer->write.file);
}
