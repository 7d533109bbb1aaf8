#include "chain.h"

#include "base/log.h"
#include "read_ahead.h"

#include <inttypes.h>

struct walk {
    const struct scan *scan;
    struct replay *replay;
    struct segments *segments; /* NULL if it only checks the chain, and reports no errors */
    struct io_thread *thread;  /* to read ahead on */
    struct file_name name;     /* of the last segment entered */
    struct position end;
    bool is_unreadable; /* it ended at an intact batch that makes no sense, or at an error */
};

bool chain_read_header(struct disk *disk, struct file_name name, struct segment_header *header)
{
    struct reader reader = reader_open(disk, file_name_text(name).text);
    bool has_header = segment_header_read(&reader, name.salt, header) > 0;
    reader_close(&reader);
    if (!has_header)
        *header = (struct segment_header){0};
    return has_header;
}

/* Another processor has read the run, so it is not in this one's cache. This fetches `size` bytes
 * a few frames ahead of the replay. */
static void prefetch(struct text frames, size_t size)
{
    enum { AHEAD = 1024, CACHE_LINE = 64 };
    for (size_t at = AHEAD; at < min(AHEAD + min(size, AHEAD), frames.length); at += CACHE_LINE)
        __builtin_prefetch(frames.data + at);
}

/* `start` is the count at which the segment begins. */
static void replay_run(struct walk *walk, struct text frames, uint64_t start)
{
    struct position *end = &walk->end;
    for (size_t size; frames.length > 0; frames = text_after(frames, size), end->offset += size) {
        struct log_position at = {end->segment, start, start + end->offset};
        size = FRAME_HEADER + frame_length(frames.data);
        prefetch(frames, size);
        if (!replay_frame(walk->replay, frames.data, at)) {
            walk->is_unreadable = true;
            return;
        }
    }
}

/* An error is left in the reader. */
static void read_frames(struct walk *walk, struct reader *reader, uint64_t start)
{
    struct read_ahead ahead;
    read_ahead_open(&ahead, walk->thread, reader->disk, walk->name, walk->end.offset);
    for (struct text frames; !walk->is_unreadable && (frames = read_ahead_next(&ahead)).length > 0;)
        replay_run(walk, frames, start);
    reader->error = read_ahead_close(&ahead);
}

static void enter(struct walk *walk, struct reader *reader)
{
    struct directory *directory = walk->replay->directory;
    if (!walk->segments) {
        read_frames(walk, reader, 0);
        return;
    }

    struct segment *segment = segment_new(directory->memory, walk->name, reader->size);
    if (!segment) {
        directory_fail_for_memory(directory);
        return;
    }
    segments_add(walk->segments, segment);
    read_frames(walk, reader, segment->start);
    segment->length = walk->end.offset;
}

/* Reads the segment if it continues the chain, and says whether it does. */
static bool try_segment(struct walk *walk, struct file_name name)
{
    struct directory *directory = walk->replay->directory;
    struct file_name_text text = file_name_text(name);
    struct reader reader = reader_open(directory->disk, text.text);
    struct segment_header header;

    uint64_t header_size = replay_header(walk->replay, &reader, name.salt, &header);
    bool is_next =
        header_size > 0 && (walk->end.segment == 0 || header.previous_length == walk->end.offset);
    if (is_next) {
        walk->name = name;
        walk->end = (struct position){name.number, header_size};
        enter(walk, &reader);
    }
    int error = reader_close(&reader);
    walk->is_unreadable |= error != 0;
    if (walk->segments && error) {
        log_line("cannot read %s/%s: %s%s", directory->path, text.text, strerror(error),
                 error == EIO ? SALVAGE_ADVICE : "");
        directory->has_failed = true;
    }
    return is_next;
}

static bool follow_segments(struct walk *walk)
{
    uint64_t first = scan_first_segment(walk->scan);
    uint64_t wanted = max(first, max(walk->scan->manifest.oldest_segment, 1));

    struct entries found = scan_entries(walk->scan, FILE_SEGMENT);
    for (const struct entry *entry = found.first; entry < found.end; entry++) {
        struct file_name name = entry->name;
        if (name.kind != FILE_SEGMENT || name.number < wanted)
            continue;
        if (name.number > wanted && (walk->end.segment > 0 || first > 0))
            break;
        if (try_segment(walk, name))
            wanted = name.number + 1;
        if (walk->is_unreadable || walk->replay->directory->has_failed)
            return false;
    }
    return !position_before(walk->end, walk->scan->synced);
}

static void wake_nobody(void *context)
{
}

/* True if it reaches as far as was synced. */
static bool follow(struct walk *walk)
{
    if (!(walk->thread = io_thread_new(wake_nobody, NULL)))
        return directory_check(walk->replay->directory, EAGAIN, "start a thread to read", "");
    bool is_whole = follow_segments(walk);
    io_thread_free(walk->thread);
    return is_whole;
}

bool chain_is_whole(const struct scan *scan, struct replay *replay)
{
    replay->only_checks = true;
    bool is_whole = follow(&(struct walk){.scan = scan, .replay = replay});
    replay->only_checks = replay->is_open = false;
    return is_whole;
}

static const struct entry *find_segment(const struct scan *scan, uint64_t number)
{
    struct entries found = scan_entries(scan, FILE_SEGMENT);
    for (const struct entry *entry = found.first; entry < found.end; entry++) {
        if (entry->name.kind == FILE_SEGMENT && entry->name.number == number)
            return entry;
    }
    return NULL;
}

/* The fault is where the chain ends, unless the next segment is missing or starts badly. */
static void report_damage(const struct walk *walk)
{
    const struct directory *directory = walk->replay->directory;
    uint64_t number =
        walk->end.segment > 0 ? walk->end.segment + 1 : scan_first_segment(walk->scan);
    const struct entry *next = find_segment(walk->scan, number);
    bool may_be_next = !walk->is_unreadable && walk->end.segment < walk->scan->synced.segment;

    if (may_be_next && !next) {
        log_line("log file number %" PRIu64 " is missing from %s" SALVAGE_ADVICE, number,
                 directory->path);
        return;
    }
    bool is_next =
        may_be_next && !chain_read_header(directory->disk, next->name, &(struct segment_header){0});
    log_line("%s/%s is damaged at offset %" PRIu64 SALVAGE_ADVICE, directory->path,
             file_name_text(is_next ? next->name : walk->name).text,
             is_next ? 0 : walk->end.offset);
}

bool chain_replay(const struct scan *scan, struct replay *replay, struct segments *segments)
{
    struct walk walk = {.scan = scan, .replay = replay, .segments = segments};
    bool is_whole = follow(&walk);
    if (!is_whole && !replay->directory->has_failed)
        report_damage(&walk);
    return is_whole;
}

/* Counts the frames after the break, and finds the end of the last one's header. */
static int find_torn_tail(struct disk *disk, const struct segment *last, uint64_t *count,
                          uint64_t *end)
{
    struct reader reader = reader_open(disk, file_name_text(last->name).text);
    uint64_t offset = last->length;
    for (uint64_t size; (size = frame_find(&reader, last->name.salt, &offset)); offset += size) {
        *end = offset + FRAME_HEADER;
        ++*count;
    }
    return reader_close(&reader);
}

bool chain_trim(struct scan *scan, struct directory *directory, struct segment *last, uint64_t size)
{
    struct disk *disk = directory->disk;
    struct file_name_text name = file_name_text(last->name);
    bool was_stopped = manifest_is_of_clean_stop(&scan->manifest);
    uint64_t count = 0, end = 0;

    int file = -1, error = was_stopped ? 0 : find_torn_tail(disk, last, &count, &end);
    error = error ? error : disk_open_file(disk, name.text, DISK_WRITE, &file);
    if (!error && count > 0) {
        log_line("dropped %" PRIu64 " write(s) that had not been synced, after a break at offset "
                 "%" PRIu64 " of %s/%s",
                 count, last->length, directory->path, name.text);
        scan->may_have_lost_ids = true;
        error = disk_write_zeros(disk, file, last->length, end);
    }

    /* It may be from a time of larger segments, or be a copy with holes. */
    if (!error && last->size > max(size, last->length))
        error = disk_truncate(disk, file, last->size = max(size, last->length));
    if (!error && disk_allocate(disk, file, last->size) != 0)
        last->size = last->length;
    disk_close_file(disk, file);
    return directory_check(directory, error, "trim", name.text);
}
