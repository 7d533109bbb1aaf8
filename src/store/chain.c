#include "startup.h"

#include "base/log.h"

#include <inttypes.h>

struct walk {
    struct startup *startup;
    bool replays;          /* or else it only looks, and leaves errors for a second walk to meet */
    struct file_name name; /* of the last file entered */
    struct position end;
    bool is_unreadable; /* it ended at an intact record that makes no sense, or at an error */
};

bool chain_read_start(struct store *store, struct file_name name, uint64_t *previous_length)
{
    struct reader reader = reader_open(store->disk, name, DISK_READ);
    struct record record;
    bool is_start =
        record_read(&record, reader_record(&reader, name.salt, 0), store->wall_offset) &&
        record.type == RECORD_START;
    reader_close(&reader);
    *previous_length = is_start ? record.previous_length : 0;
    return is_start;
}

/* Whether the file continues the chain. */
static bool is_next(const struct walk *walk, struct reader *reader, struct file_name name)
{
    struct record start;
    return record_read(&start, reader_record(reader, name.salt, 0), 0) &&
           start.type == RECORD_START &&
           (walk->end.file == 0 || start.previous_length == walk->end.offset);
}

static void read_records(struct walk *walk, struct reader *reader)
{
    struct store *store = walk->startup->store;
    struct record record;

    for (struct text bytes;
         (bytes = reader_record(reader, walk->name.salt, walk->end.offset)).length > 0;
         walk->end.offset += FRAME_HEADER + bytes.length) {
        if (!record_read(&record, bytes, store->wall_offset)) {
            walk->is_unreadable = true;
            return;
        }
        if (walk->replays && !replay_record(&walk->startup->replay, &record)) {
            store_fail_for_memory(store);
            return;
        }
    }
    if (walk->replays)
        ledger_extend(&store->ledger, walk->end.offset);
}

static bool try_file(struct walk *walk, struct file_name name)
{
    struct store *store = walk->startup->store;
    struct reader reader = reader_open(store->disk, name, DISK_READ);

    bool enters = is_next(walk, &reader, name);
    if (enters && walk->replays && !ledger_open_file(&store->ledger, name, reader.size)) {
        store_fail_for_memory(store);
    } else if (enters) {
        walk->name = name;
        walk->end = (struct position){name.number, 0};
        read_records(walk, &reader);
    }
    int error = reader_close(&reader);
    walk->is_unreadable |= error != 0;
    if (walk->replays && error) {
        log_line("cannot read %s/%s: %s%s", store->config.directory, file_name_text(name).text,
                 strerror(error), error == EIO ? SALVAGE_ADVICE : "");
        store->failed = true;
    }
    return enters;
}

static void follow(struct walk *walk)
{
    const struct store *store = walk->startup->store;
    uint64_t first = survey_first_file(walk->startup);
    uint64_t wanted = max(first, max(store->state.oldest_file, 1));

    struct entries logs = survey_entries(walk->startup, FILE_LOG);
    for (const struct entry *entry = logs.first; entry < logs.end; entry++) {
        struct file_name name = entry->name;
        if (name.kind != FILE_LOG || name.number < wanted)
            continue;
        if (name.number > wanted && (walk->end.file > 0 || first > 0))
            return;
        if (try_file(walk, name))
            wanted = name.number + 1;
        if (walk->is_unreadable || store->failed)
            return;
    }
}

static bool is_whole(const struct walk *walk)
{
    return !walk->is_unreadable && !position_before(walk->end, walk->startup->synced);
}

bool chain_is_whole(struct startup *startup)
{
    struct walk walk = {.startup = startup};
    follow(&walk);
    return is_whole(&walk);
}

static const struct entry *find_log(const struct startup *startup, uint64_t number)
{
    struct entries logs = survey_entries(startup, FILE_LOG);
    for (const struct entry *entry = logs.first; entry < logs.end; entry++) {
        if (entry->name.kind == FILE_LOG && entry->name.number == number)
            return entry;
    }
    return NULL;
}

/* The fault is where the chain ends, unless it is the next file that is missing or starts badly. */
static void report_damage(const struct walk *walk)
{
    struct store *store = walk->startup->store;
    uint64_t number = walk->end.file > 0 ? walk->end.file + 1 : survey_first_file(walk->startup);
    const struct entry *next = find_log(walk->startup, number);
    bool may_be_next = !walk->is_unreadable && walk->end.file < walk->startup->synced.file;

    if (may_be_next && !next) {
        log_line("log file number %" PRIu64 " is missing from %s" SALVAGE_ADVICE, number,
                 store->config.directory);
        return;
    }
    bool is_next = may_be_next && !chain_read_start(store, next->name, &(uint64_t){0});
    log_line("%s/%s is damaged at offset %" PRIu64 SALVAGE_ADVICE, store->config.directory,
             file_name_text(is_next ? next->name : walk->name).text,
             is_next ? 0 : walk->end.offset);
}

bool chain_replay(struct startup *startup)
{
    struct walk walk = {.startup = startup, .replays = true};
    follow(&walk);
    if (startup->store->failed)
        return false;
    if (!is_whole(&walk))
        report_damage(&walk);
    return is_whole(&walk);
}

bool chain_trim(struct startup *startup)
{
    struct store *store = startup->store;
    struct log_file *file = store->ledger.current;
    struct reader reader = reader_open(store->disk, file->name, DISK_WRITE);

    bool was_stopped = store->state.next_id == store->state.id_limit;
    uint64_t offset = file->length, count = 0, end = 0;
    for (uint64_t size;
         !was_stopped && (size = reader_find_frame(&reader, file->name.salt, &offset));
         offset += size, count++)
        end = offset + FRAME_HEADER;

    if (count > 0 && !reader.error) {
        log_line("dropped %" PRIu64 " record(s) that had not been synced, after a break at offset "
                 "%" PRIu64 " of %s/%s",
                 count, file->length, store->config.directory, file_name_text(file->name).text);
        startup->may_have_lost_ids = true;
        reader.error = disk_write_zeros(store->disk, reader.file, file->length, end);
    }

    /* A copy of the file may have holes. */
    file->size = min(file->size, store->space.size_limit);
    if (!reader.error && disk_allocate(store->disk, reader.file, file->size) != 0)
        file->size = file->length;
    return store_check(store, reader_close(&reader), "trim", file_name_text(file->name).text);
}
