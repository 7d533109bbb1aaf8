#include "salvage.h"

#include "base/log.h"
#include "chain.h"

#include <inttypes.h>

/* The damage is seldom in the first bytes of a batch, which say what it was about. */
enum { SUBJECT_SIZE = FRAME_HEADER + 32 };

static void drop(struct replay *replay, struct entry *entry, struct reader *reader, uint64_t from,
                 uint64_t to)
{
    entry->is_damaged = true;
    log_line("salvage: dropped %" PRIu64 " damaged bytes at offset %" PRIu64 " of %s/%s", to - from,
             from, replay->directory->path, file_name_text(entry->name).text);
    replay_gap(replay, from > 0 ? reader_at(reader, from, SUBJECT_SIZE) : NULL, SUBJECT_SIZE);
}

/* The segment is known to have had `length` bytes of frames. */
static bool salvage_segment(struct replay *replay, struct entry *entry, uint64_t length,
                            struct log_position at)
{
    struct directory *directory = replay->directory;
    struct file_name_text name = file_name_text(entry->name);
    struct reader reader = reader_open(directory->disk, name.text);
    reader.is_lenient = true;

    uint64_t salt = entry->name.salt;
    uint64_t kept = replay_header(replay, &reader, salt, &(struct segment_header){0});
    for (uint64_t offset = kept, size;
         !directory->has_failed && (size = frame_find(&reader, salt, &offset)); offset += size) {
        length = max(length, offset + size);
        if (!frame_read(&reader, salt, offset))
            continue;
        if (kept < offset)
            drop(replay, entry, &reader, kept, offset);
        const char *frame = frame_read(&reader, salt, offset);
        kept = frame && replay_frame(replay, frame, at) ? offset + size : offset;
    }
    if (kept < length && !reader.error && !directory->has_failed)
        drop(replay, entry, &reader, kept, length);
    return directory_check(directory, reader_close(&reader), "read", name.text) &&
           !directory->has_failed;
}

static uint64_t known_length(const struct scan *scan, struct disk *disk, const struct entry *entry,
                             const struct entry *end)
{
    uint64_t number = entry->name.number;
    struct segment_header next = {0};
    if (entry + 1 < end && entry[1].name.number == number + 1)
        chain_read_header(disk, entry[1].name, &next);
    if (number == scan->synced.segment)
        return max(next.previous_length, scan->synced.offset);
    return max(next.previous_length, number < scan->synced.segment ? FRAME_HEADER : 0);
}

static void report_missing(struct replay *replay, uint64_t from, uint64_t to)
{
    if (from == 0 || from >= to)
        return;
    log_line("salvage: %" PRIu64 " log file(s) from number %" PRIu64 " are missing from %s",
             to - from, from, replay->directory->path);
    replay_gap(replay, NULL, 0);
}

bool salvage_replay(struct scan *scan, struct replay *replay, uint64_t number)
{
    struct entries found = scan_entries(scan, FILE_SEGMENT);
    uint64_t expected = scan_first_segment(scan);

    for (struct entry *entry = found.first; entry < found.end; entry++) {
        /* One that has been set aside only counts if the salvage that did it was cut short. */
        if (entry->name.number < scan->manifest.oldest_segment ||
            (entry->name.kind == FILE_DAMAGED && scan->is_manifest_lost))
            continue;
        report_missing(replay, expected, entry->name.number);
        expected = entry->name.number + 1;
        uint64_t length = known_length(scan, replay->directory->disk, entry, found.end);
        if (!salvage_segment(replay, entry, length, (struct log_position){.segment = number}))
            return false;
    }
    report_missing(replay, expected, scan->synced.segment + 1);
    scan->may_have_lost_ids = true;
    return true;
}

bool salvage_set_aside(struct scan *scan, struct directory *directory)
{
    struct entries found = scan_entries(scan, FILE_SEGMENT);
    for (struct entry *entry = found.first; entry < found.end; entry++) {
        if (!entry->is_damaged || entry->name.kind == FILE_DAMAGED)
            continue;
        struct file_name from = entry->name;
        entry->name.kind = FILE_DAMAGED;
        if (!directory_rename(directory, from, entry->name))
            return false;
        log_line("salvage: the damaged file is now %s/%s", directory->path,
                 file_name_text(entry->name).text);
    }
    return directory_sync(directory);
}
