#include "parts.h"

#include "base/log.h"

enum {
    START_BOUND = FRAME_HEADER + RECORD_START_MAX,
    /* What a file may lose to its first record, and to a small one that just fails to fit. */
    FILE_OVERHEAD = START_BOUND + SMALL_BOUND,
    /* About what the record of a reservation takes. */
    RESERVATION_SIZE = 32,
    /* Between one claim and the next: more than the records that one command makes. */
    CLAIM_STEP = 2 * FILE_OVERHEAD,
};

/* While the disk is full, the loop's own tries to allocate are at least this far apart. */
#define RETRY_INTERVAL (100 * MILLISECOND)

static uint64_t room_in(const struct log_file *file)
{
    return saturating_sub(file->size, file->length + FILE_OVERHEAD);
}

uint64_t space_file_size(const struct store *store)
{
    return max(min(store->config.file_size, store->space.size_limit), FILE_SIZE_MIN);
}

/* Room to copy a file that is longer than the rest. Without it, that file would keep all later ones
 * on a full disk. It can be a lot, so no put waits for it until the disk is found to be full. */
static uint64_t room_for_long_file(const struct store *store)
{
    uint64_t length = min(store->ledger.longest, store->ledger.live), size = space_file_size(store);
    return length > size ? length + size : 0;
}

/* The room that a claim must leave. */
static uint64_t room_to_keep(const struct store *store, enum claim claim)
{
    const struct ledger *ledger = &store->ledger;
    if (claim >= CLAIM_COMPACTION)
        return claim == CLAIM_COMPACTION ? ledger->debt : 0;

    uint64_t keep = ledger->debt + min(ledger->live, space_file_size(store)) +
                    (CLAIM_OPTIONAL - claim) * CLAIM_STEP;
    if (claim == CLAIM_PUT) {
        const uint64_t *jobs = store->engine->counts.in_state;
        keep += (jobs[JOB_READY] + jobs[JOB_DELAYED] + jobs[JOB_BURIED]) * RESERVATION_SIZE;
        keep += store->space.is_full ? room_for_long_file(store) : 0;
    }
    return keep;
}

static int64_t room_for_puts(const struct store *store)
{
    return (int64_t)(room_in(store->ledger.current) + store->space.spare_room -
                     room_to_keep(store, CLAIM_PUT));
}

int64_t space_surplus(const struct store *store)
{
    uint64_t ahead =
        space_file_size(store) + (store->space.is_full ? 0 : room_for_long_file(store));
    return room_for_puts(store) - (int64_t)ahead;
}

bool space_is_running_out(const struct store *store)
{
    return room_for_puts(store) < (int64_t)(space_file_size(store) / 2);
}

static bool has_spare_for(const struct space *space, uint64_t bytes)
{
    return space->spares && (bytes == 0 || space->spares->size >= START_BOUND + bytes);
}

void space_add_spare(struct store *store, struct log_file *spare)
{
    struct log_file **link = &store->space.spares;
    spare->size = min(spare->size, store->space.size_limit);
    spare->length = 0;
    while (*link && (*link)->size > spare->size)
        link = &(*link)->next;
    spare->next = *link;
    *link = spare;
    store->space.spare_room += room_in(spare);
}

struct log_file *space_take_spare(struct store *store, uint64_t bytes)
{
    struct space *space = &store->space;
    if (!has_spare_for(space, bytes))
        return NULL;
    struct log_file *spare = space->spares;
    space->spares = spare->next;
    space->spare_room -= room_in(spare);
    spare->next = NULL;
    return spare;
}

/* Notices a lowered limit on the size of files. */
static void check_limit(struct store *store)
{
    struct space *space = &store->space;
    uint64_t before = space->size_limit;
    space->size_limit = disk_size_limit(store->disk);
    space->limit_is_fresh = true;
    if (space->size_limit >= before)
        return;

    store->ledger.current->size = min(store->ledger.current->size, space->size_limit);
    space->spare_room = 0;
    for (struct log_file *spare = space->spares; spare; spare = spare->next) {
        spare->size = min(spare->size, space->size_limit);
        space->spare_room += room_in(spare);
    }
}

struct log_file *space_plan_spare(struct store *store, uint64_t size)
{
    struct file_name name = {.kind = FILE_SPARE, .salt = store_draw_salt(store)};
    return log_file_new(store->engine->memory, name, size);
}

int space_allocate(struct disk *disk, struct log_file *spare, uint64_t least)
{
    struct file_name_text name = file_name_text(spare->name);
    int file, error = disk_open_file(disk, name.text, DISK_CREATE, &file);
    if (error)
        return error;

    while (disk_lacks_room(error = disk_allocate(disk, file, spare->size)) && spare->size > least)
        spare->size = max(spare->size / 2, least);
    if (!error) /* a try that failed may have got further */
        error = disk_truncate(disk, file, spare->size);
    disk_close_file(disk, file);
    if (error)
        disk_remove(disk, name.text);
    return error;
}

void space_add_allocated(struct store *store, struct log_file *spare, int error)
{
    struct space *space = &store->space;
    if (!error) {
        space->is_full &= spare->size < space_file_size(store);
        space_add_spare(store, spare);
        return;
    }

    /* That a large record does not fit does not show that the disk is full. */
    if (!space->is_full && spare->size <= FILE_SIZE_MIN) {
        space->is_full = true;
        log_line("cannot make room for the log in %s: %s; puts are refused once it runs short",
                 store->config.directory, strerror(error));
    }
    space->failed_at = store->engine->now;
    space->failed_size = spare->size;
    log_file_free(store->engine->memory, spare);
}

/* Allocating takes no sync, but it is still the supplier's job. This is for when that has fallen
 * behind, and for a record that is larger than a file: the answer is needed before the put is. */
static bool allocate_now(struct store *store, uint64_t bytes)
{
    struct space *space = &store->space;
    uint64_t least = max(has_spare_for(space, bytes) ? 0 : START_BOUND + bytes, FILE_SIZE_MIN);
    if (least >= space->failed_size && space->failed_at + RETRY_INTERVAL > store->engine->now)
        return false;

    struct log_file *spare = space_plan_spare(store, max(least, space_file_size(store)));
    if (!spare)
        return false;
    int error = space_allocate(store->disk, spare, least);
    space_add_allocated(store, spare, error);
    return !error;
}

void space_release_for(struct store *store, uint64_t bytes)
{
    struct space *space = &store->space;
    if (!space->is_full || has_spare_for(space, bytes) || helper_is_busy(store->supplier.helper))
        return;

    uint64_t freed = 0, needed = bytes + FILE_SIZE_MIN; /* the file system rounds up */
    for (const struct log_file *spare = space->spares; spare && freed < needed; spare = spare->next)
        freed += spare->size;
    if (freed < needed || space->spare_room < freed + store->ledger.debt)
        return;

    for (struct log_file *spare; freed > 0; log_file_free(store->engine->memory, spare)) {
        spare = space_take_spare(store, 0);
        freed -= spare->size;
        disk_remove(store->disk, file_name_text(spare->name).text);
    }
    space->failed_at = 0;
}

bool space_claim_new_file(struct store *store, enum claim claim, uint64_t bytes)
{
    const struct space *space = &store->space;
    while (!has_spare_for(space, bytes) || space->spare_room < bytes + room_to_keep(store, claim)) {
        if (!allocate_now(store, bytes))
            return false;
    }
    return true;
}

bool space_claim(struct store *store, enum claim claim, uint64_t bytes)
{
    if (!store->space.limit_is_fresh)
        check_limit(store);

    const struct log_file *current = store->ledger.current;
    if (current->length + bytes > current->size)
        return space_claim_new_file(store, claim, bytes);

    uint64_t room = saturating_sub(room_in(current), bytes);
    while (room + store->space.spare_room < room_to_keep(store, claim)) {
        if (!allocate_now(store, 0))
            return false;
    }
    return true;
}
