#include "parts.h"

enum {
    /* Larger spares are not filled: a stop would have to wait too long for that to end. */
    FILL_LIMIT = 64 << 20,
    /* Filling writes every byte twice, so it is for a log that grows by less each millisecond. */
    FILL_BELOW = 50 * 1024,
};

/* How often a full disk is tried again. */
#define RETRY_INTERVAL SECOND

/* Syncing what overwrites written blocks is much quicker, as no metadata changes. */
static void fill(struct disk *disk, const struct log_file *spare)
{
    int file;
    if (disk_open_file(disk, name_text(spare->name).text, DISK_WRITE, &file) != 0)
        return;
    /* Nothing depends on either. */
    disk_write_zeros(disk, file, 0, spare->size);
    disk_sync(disk, file);
    disk_close_file(disk, file);
}

static void run(void *data)
{
    struct store *store = data;
    struct supplier *supplier = &store->supplier;

    supplier->task.error = space_allocate(store->disk, supplier->task.spare, FILE_SIZE_MIN);
    if (supplier->task.fills && !supplier->task.error)
        fill(store->disk, supplier->task.spare);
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
    supplier->task.fills = store->config.sync_interval == 0 && size <= FILL_LIMIT &&
                           elapsed(supplier->started_at, now) / MILLISECOND >= size / FILL_BELOW;
    supplier->started_at = now;
    helper_start(supplier->helper, run, store);
}

void supplier_collect(struct store *store, bool wait)
{
    if (helper_collect(store->supplier.helper, wait))
        space_add_allocated(store, store->supplier.task.spare, store->supplier.task.error);
}
