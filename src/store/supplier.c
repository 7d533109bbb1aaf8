#include "parts.h"

enum {
    /* Larger spares are not filled: a stop would have to wait too long for that to end. */
    FILL_LIMIT = 64 << 20,
    /* It is synced in pieces, so that no sync of the log queues behind much of it. */
    FILL_PIECE = 512 * 1024,
};

/* How often a full disk is tried again. */
#define RETRY_INTERVAL SECOND

/* Syncing what overwrites written blocks is much quicker, as no metadata changes. Nothing depends
 * on this working. */
void supplier_fill(const struct store *store, const struct log_file *spare)
{
    int file;
    if (store->config.sync_interval > 0 || spare->size > FILL_LIMIT ||
        disk_open_file(store->disk, file_name_text(spare->name).text, DISK_WRITE, &file) != 0)
        return;
    for (uint64_t at = 0; at < spare->size; at += FILL_PIECE) {
        if (disk_write_zeros(store->disk, file, at, min(at + FILL_PIECE, spare->size)) != 0 ||
            disk_sync(store->disk, file) != 0)
            break;
    }
    disk_close_file(store->disk, file);
}

static void run(void *data)
{
    struct store *store = data;
    struct supplier *supplier = &store->supplier;

    supplier->task.error = space_allocate(store->disk, supplier->task.spare, FILE_SIZE_MIN);
    if (supplier->task.fills && !supplier->task.error)
        supplier_fill(store, supplier->task.spare);
}

nanos supplier_next_turn(const struct store *store)
{
    const struct space *space = &store->space;
    if (helper_is_busy(store->supplier.helper) || space_surplus(store) >= 0)
        return NEVER;
    return space->failed_size <= space_file_size(store) ? space->failed_at + RETRY_INTERVAL : 0;
}

bool supplier_is_behind(const struct store *store)
{
    return helper_is_busy(store->supplier.helper) && !store->space.is_full &&
           space_is_running_out(store);
}

void supplier_start(struct store *store)
{
    struct supplier *supplier = &store->supplier;
    nanos now = store->engine->now;
    if (supplier_next_turn(store) > now)
        return;

    uint64_t size = space_file_size(store);
    supplier->task.spare = space_plan_spare(store, size);
    if (!supplier->task.spare) {
        store->space.failed_at = now;
        store->space.failed_size = 0;
        return;
    }
    supplier->task.fills = space_surplus(store) > -2 * (int64_t)size; /* no time, if far behind */
    helper_start(supplier->helper, run, store);
}

void supplier_collect(struct store *store, bool wait)
{
    if (helper_collect(store->supplier.helper, wait))
        space_add_allocated(store, store->supplier.task.spare, store->supplier.task.error);
}
