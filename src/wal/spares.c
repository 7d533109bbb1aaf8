#include "spares.h"

#include "base/log.h"
#include "frame.h"

enum {
    /* A spare is at most this share of the disk. */
    SPARE_SHARE = 8,
    /* This share of the disk is left free, up to a limit. */
    FREE_SHARE = 64,
    FREE_LIMIT = 4 << 20,
    /* A segment's header, the frame that continues a batch, and an end too short for another. */
    SEGMENT_OVERHEAD = SEGMENT_HEADER_MAX + 2 * FRAME_HEADER,
    /* Larger spares are not filled: a stop would have to wait too long for that to end. */
    FILL_LIMIT = 64 << 20,
    /* A fill is synced in pieces, so that no sync of the log queues behind much of it. */
    FILL_PIECE = 512 * 1024,
};

/* How often a full disk is tried again: by the preallocator, and by a change that needs room. */
#define RETRY_INTERVAL SECOND
#define URGENT_RETRY_INTERVAL (100 * MILLISECOND)

uint64_t segment_room(const struct segment *segment)
{
    /* A batch takes another frame after each pinned body, and in each chunk. */
    uint64_t room = saturating_sub(segment->size, segment->length + SEGMENT_OVERHEAD);
    return room - room / (LOG_PIN_FROM / FRAME_HEADER / 2);
}

static uint64_t largest_size(const struct spares *spares)
{
    return max(min(spares->configured_size, spares->size_limit), SEGMENT_MIN_SIZE);
}

void spares_init(struct spares *spares, struct directory *directory,
                 const struct segments *segments, uint64_t size, bool zero_fills)
{
    *spares = (struct spares){
        .directory = directory,
        .segments = segments,
        .configured_size = size,
        .zero_fills = zero_fills,
        .size_limit = disk_size_limit(directory->disk),
    };
    spares->usual_size = largest_size(spares);
}

void spares_add(struct spares *spares, struct segment *spare)
{
    spare->size = min(spare->size, spares->size_limit);
    spare->length = 0;
    spare->next = spares->first;
    spares->first = spare;
    spares->room += segment_room(spare);
    spares->total_size += spare->size;
}

struct segment *spares_take(struct spares *spares)
{
    struct segment *spare = spares->first;
    if (!spare)
        return NULL;
    spares->first = spare->next;
    spares->room -= segment_room(spare);
    spares->total_size -= spare->size;
    spare->next = NULL;
    return spare;
}

bool spares_can_reuse(const struct spares *spares, const struct segment *segment)
{
    /* On a full disk any size is kept, since another program could take the room. */
    return segment->size == spares->usual_size ||
           (spares->is_full && segment->size >= SEGMENT_MIN_SIZE &&
            segment->size <= largest_size(spares));
}

struct file_name spares_draw_name(struct spares *spares)
{
    return (struct file_name){.kind = FILE_SPARE, .salt = directory_draw_salt(spares->directory)};
}

void spares_check_size_limit(struct spares *spares)
{
    uint64_t limit = disk_size_limit(spares->directory->disk);
    if (limit == spares->size_limit)
        return;

    struct segment *spare = spares->first;
    spares->first = NULL;
    spares->room = spares->total_size = 0;
    spares->size_limit = limit;
    spares->usual_size = min(spares->usual_size, largest_size(spares));
    for (struct segment *next; spare; spare = next) {
        next = spare->next;
        spares_add(spares, spare);
    }
}

/* Syncing what overwrites written blocks is much quicker, as no metadata changes. Nothing depends
 * on this working. */
static void fill(struct disk *disk, int file, uint64_t size)
{
    for (uint64_t at = 0; at < size; at += FILL_PIECE) {
        if (disk_write_zeros(disk, file, at, min(at + FILL_PIECE, size)) != 0 ||
            disk_sync(disk, file) != 0)
            break;
    }
}

static uint64_t halve(uint64_t size)
{
    return max(size / 2 / SEGMENT_MIN_SIZE, 1) * SEGMENT_MIN_SIZE;
}

/* Settles for less than the usual size if it must, and leaves nothing behind on failure. */
static int allocate(struct spare_request *request)
{
    struct disk *disk = request->disk;
    uint64_t free_bytes = disk_free_bytes(disk), size = request->largest;
    uint64_t total = min(free_bytes, INT64_MAX) + request->held;
    while (size > SEGMENT_MIN_SIZE && size > total / SPARE_SHARE)
        size = halve(size);
    request->usual_size = size;

    uint64_t usable = saturating_sub(free_bytes, min(total / FREE_SHARE, FREE_LIMIT));
    if (size > usable && (size = usable - usable % SEGMENT_MIN_SIZE) == 0)
        return ENOSPC;

    struct file_name_text name = file_name_text(request->name);
    int file, error = disk_open_file(disk, name.text, DISK_CREATE, &file);
    if (error)
        return error;
    while (disk_lacks_room(error = disk_allocate(disk, file, size)) && size > SEGMENT_MIN_SIZE)
        size = halve(size);
    if (!error) /* an earlier, larger try may have left the file longer */
        error = disk_truncate(disk, file, size);
    if (!error && request->zero_fills && size <= FILL_LIMIT)
        fill(disk, file, size);
    disk_close_file(disk, file);
    if (error)
        disk_remove(disk, name.text);
    request->size = size;
    return error;
}

/* A spare that cannot be removed only wastes room until the next start. */
static void run(void *argument)
{
    struct spare_request *request = argument;
    if (request->removes)
        disk_remove(request->disk, file_name_text(request->name).text);
    else
        request->error = allocate(request);
}

static struct spare_request plan_allocation(struct spares *spares, bool zero_fills)
{
    const struct segment *oldest = spares->segments->oldest, *current = spares->segments->current;
    return (struct spare_request){
        .disk = spares->directory->disk,
        .name = spares_draw_name(spares),
        .zero_fills = zero_fills && spares->zero_fills,
        .held = spares->total_size + (current ? current->start + current->size - oldest->start : 0),
        .largest = largest_size(spares),
    };
}

/* There must be a spare. */
static struct spare_request plan_removal(struct spares *spares)
{
    struct segment *spare = spares_take(spares);
    struct spare_request request = {spares->directory->disk, spare->name, .removes = true};
    segment_free_chain(spares->directory->memory, spare);
    return request;
}

static bool finish_allocation(struct spares *spares, const struct spare_request *request, nanos now)
{
    struct memory *memory = spares->directory->memory;
    struct segment *spare =
        request->error ? NULL : segment_new(memory, request->name, request->size);
    spares->usual_size = min(request->usual_size, largest_size(spares));
    if (spare) {
        spares->is_full &= spare->size < spares->usual_size;
        spares_add(spares, spare);
        return true;
    }

    if (!spares->is_full)
        log_line("cannot make room for the log in %s: %s; puts are refused once it runs short",
                 spares->directory->path, strerror(request->error ? request->error : ENOMEM));
    spares->is_full = true;
    spares->failed_at = now;
    return false;
}

bool spares_adopt(struct spares *spares, struct file_name name)
{
    struct directory *directory = spares->directory;
    struct disk *disk = directory->disk;
    struct file_name_text text = file_name_text(name);
    uint64_t found = 0;
    int file, error = disk_open_file(disk, text.text, DISK_WRITE, &file);
    error = error ? error : disk_size(disk, file, &found);

    /* It may be from a time of larger segments, or be a copy with holes. */
    uint64_t size = min(found, largest_size(spares));
    bool is_usable = !error && size >= SEGMENT_MIN_SIZE &&
                     (size == found || disk_truncate(disk, file, size) == 0) &&
                     disk_allocate(disk, file, size) == 0;
    disk_close_file(disk, file);
    if (!is_usable) {
        disk_remove(disk, text.text);
        return true;
    }

    struct segment *spare = segment_new(directory->memory, name, size);
    if (spare)
        spares_add(spares, spare);
    return spare || directory_fail_for_memory(directory);
}

bool spares_allocate_now(struct spares *spares, uint64_t room, bool zero_fills, nanos now)
{
    if (spares->failed_at + URGENT_RETRY_INTERVAL > now)
        return false;
    /* A job that is too large for the disk should not fill it for others, even for a moment. */
    if (room > spares->usual_size && room > disk_free_bytes(spares->directory->disk))
        return false;

    for (uint64_t goal = spares->room + room; spares->room < goal;) {
        struct spare_request request = plan_allocation(spares, zero_fills);
        run(&request);
        if (!finish_allocation(spares, &request, now))
            return false;
    }
    return true;
}

bool spares_remove_now(struct spares *spares)
{
    if (!spares->first)
        return false;
    struct spare_request request = plan_removal(spares);
    run(&request);
    return true;
}

nanos spares_next_try(const struct spares *spares)
{
    return spares->failed_at + RETRY_INTERVAL;
}

void spares_start_allocating(struct spares *spares, bool is_urgent)
{
    spares->request = plan_allocation(spares, !is_urgent);
    io_thread_start(spares->thread, run, &spares->request);
}

void spares_start_removing(struct spares *spares)
{
    if (!spares->first)
        return;
    spares->request = plan_removal(spares);
    io_thread_start(spares->thread, run, &spares->request);
}

void spares_collect(struct spares *spares, bool wait, nanos now)
{
    if (io_thread_collect(spares->thread, wait) && !spares->request.removes)
        finish_allocation(spares, &spares->request, now);
}
