#include "checkpoint.h"

enum { RETIRED_PER_REQUEST = 256 };

/* How long the manifest may lag behind the log. */
#define INTERVAL SECOND

static void move_first(struct segment **from, struct segment **to)
{
    struct segment *segment = *from;
    *from = segment->next;
    segment->next = *to;
    *to = segment;
}

static void reuse_all(struct checkpoint_request *request)
{
    for (struct segment *segment; (segment = request->to_reuse); request->spare_name.salt++) {
        int error = disk_rename(request->file.disk, file_name_text(segment->name).text,
                                file_name_text(request->spare_name).text);
        if (!error)
            segment->name = request->spare_name;
        move_first(&request->to_reuse, error ? &request->to_remove : &request->reused);
    }
}

static void remove_all(struct checkpoint_request *request)
{
    while (request->to_remove) {
        struct file_name_text name = file_name_text(request->to_remove->name);
        int error = disk_remove(request->file.disk, name.text);
        if (error != ENOENT && fault_set(&request->fault, error, "remove", name.text))
            return;
        move_first(&request->to_remove, &request->removed);
    }
}

static void run(void *argument)
{
    struct checkpoint_request *request = argument;
    request->fault.error = 0;
    if (request->saves &&
        fault_set(&request->fault, manifest_save(&request->file, &request->manifest), "save",
                  MANIFEST_NAME))
        return;
    reuse_all(request);
    remove_all(request);
}

nanos checkpointer_next_turn(const struct checkpointer *checkpointer, const struct manifest *wanted)
{
    const struct manifest *saved = &checkpointer->saved;
    if (io_thread_is_busy(checkpointer->thread))
        return NEVER;
    if (checkpointer->stall.retry_at > 0)
        return checkpointer->stall.retry_at;
    if (wanted->id_limit > saved->id_limit + ID_LEASE / 2 ||
        wanted->clock_skew != saved->clock_skew)
        return 0;
    return position_before(saved->synced, wanted->synced) ? checkpointer->started_at + INTERVAL
                                                          : NEVER;
}

static bool can_retire(const struct segments *segments, struct position durable)
{
    return segments_have_dead(segments) && !position_before(durable, segments->oldest->dead_at);
}

static void plan_retirement(struct checkpointer *checkpointer, struct position durable,
                            uint64_t shortfall)
{
    struct checkpoint_request *request = &checkpointer->request;
    request->spare_name = spares_draw_name(checkpointer->spares);

    /* Oldest first, since a log that is never synced starts at the first segment that is there. */
    struct segment **last_removed = &request->to_remove;
    for (int i = 0; i < RETIRED_PER_REQUEST && can_retire(checkpointer->segments, durable); i++) {
        struct segment *segment = segments_take_oldest(checkpointer->segments);
        if (shortfall > 0 && spares_can_reuse(checkpointer->spares, segment)) {
            shortfall = saturating_sub(shortfall, segment->size);
            move_first(&segment, &request->to_reuse);
        } else {
            *last_removed = segment;
            last_removed = &segment->next;
        }
    }
}

void checkpointer_start(struct checkpointer *checkpointer, struct manifest wanted,
                        struct position durable, uint64_t shortfall, nanos now)
{
    struct checkpoint_request *request = &checkpointer->request;
    bool is_due = checkpointer_next_turn(checkpointer, &wanted) <= now;

    if (checkpointer->stall.retry_at == 0) {
        if (io_thread_is_busy(checkpointer->thread) ||
            (!is_due && !can_retire(checkpointer->segments, durable)))
            return;
        /* Under -F the manifest promises no segment, so retiring one needs no save. */
        *request = (struct checkpoint_request){.file = checkpointer->file,
                                               .saves = is_due || wanted.synced.segment > 0};
        plan_retirement(checkpointer, durable, shortfall);
        request->manifest = wanted;
        request->manifest.oldest_segment = checkpointer->segments->oldest->name.number;
    } else if (!is_due) {
        return;
    }
    checkpointer->started_at = now;
    io_thread_start(checkpointer->thread, run, request);
}

void checkpointer_collect(struct checkpointer *checkpointer, bool wait, nanos now)
{
    struct checkpoint_request *request = &checkpointer->request;
    if (!io_thread_collect(checkpointer->thread, wait))
        return;

    checkpointer->file = request->file;
    for (struct segment *spare; (spare = request->reused);) {
        request->reused = spare->next;
        spares_add(checkpointer->spares, spare);
    }
    if (request->removed)
        checkpointer->spares->failed_at = 0;
    segment_free_chain(checkpointer->directory->memory, request->removed);
    request->removed = NULL;

    if (directory_handle_outcome(checkpointer->directory, &request->fault, &checkpointer->stall,
                                 now) &&
        request->saves)
        checkpointer->saved = request->manifest;
}

void checkpointer_free(struct checkpointer *checkpointer)
{
    segment_free_chain(checkpointer->directory->memory, checkpointer->request.to_reuse);
    segment_free_chain(checkpointer->directory->memory, checkpointer->request.to_remove);
    disk_close_file(checkpointer->file.disk, checkpointer->file.descriptor);
}
