#include "startup.h"

#include "base/log.h"

#include <inttypes.h>

static void report_loss(const struct store *store, struct entry *entry, uint64_t from, uint64_t to)
{
    entry->is_damaged = true;
    log_line("salvage: dropped %" PRIu64 " damaged bytes at offset %" PRIu64 " of %s/%s", to - from,
             from, store->config.directory, file_name_text(entry->name).text);
}

/* The damage is seldom in the first bytes of a record, which say what it was about. */
static void report_subject(struct reader *reader, uint64_t offset)
{
    static const char *const subjects[] = {
        [RECORD_JOB] = "job",
        [RECORD_STATUS] = "a change to job",
        [RECORD_DELETE] = "the deletion of job",
        [RECORD_KEY] = "the deletion of job",
    };
    const char *bytes = reader_at(reader, offset + FRAME_HEADER, RECORD_DELETE_MAX);
    struct decoder from = {.rest = {bytes ? bytes : "", bytes ? RECORD_DELETE_MAX : 0}};
    unsigned type = take_byte(&from);
    uint64_t id = take_number(&from, RECORD_NUMBER_MAX);

    if (type == RECORD_TUBE)
        log_line("salvage: they seem to have started with a tube's pause and policies");
    else if (!from.failed && type < sizeof subjects / sizeof *subjects && subjects[type])
        log_line("salvage: they seem to have started with %s %" PRIu64, subjects[type], id);
}

/* The file is known to have had `length` bytes of records. */
static bool salvage_file(struct startup *startup, struct entry *entry, uint64_t length)
{
    struct store *store = startup->store;
    struct reader reader = reader_open(store->disk, entry->name, DISK_READ);
    uint64_t salt = entry->name.salt, offset = 0, kept = 0;
    struct record record;
    reader.is_lenient = true;

    for (uint64_t size; (size = reader_find_frame(&reader, salt, &offset)); offset += size) {
        length = max(length, offset + size);
        if (!record_read(&record, reader_record(&reader, salt, offset), store->wall_offset))
            continue;
        if (!replay_record(&startup->replay, &record)) {
            reader.error = ENOMEM;
            break;
        }
        if (kept < offset) {
            report_loss(store, entry, kept, offset);
            report_subject(&reader, kept);
        }
        kept = offset + size;
    }
    if (kept < length && !reader.error) {
        report_loss(store, entry, kept, length);
        report_subject(&reader, kept);
    }
    return store_check(store, reader_close(&reader), "read", file_name_text(entry->name).text);
}

static uint64_t known_length(struct startup *startup, const struct entry *entry,
                             const struct entry *end)
{
    uint64_t number = entry->name.number, length = 0;
    if (entry + 1 < end && entry[1].name.number == number + 1)
        chain_read_start(startup->store, entry[1].name, &length);
    if (number == startup->synced.file)
        length = max(length, startup->synced.offset);
    return max(length, number < startup->synced.file ? FRAME_HEADER : 0);
}

static void report_missing(const struct store *store, uint64_t from, uint64_t to)
{
    if (from > 0 && from < to)
        log_line("salvage: %" PRIu64 " log file(s) from number %" PRIu64 " are missing from %s",
                 to - from, from, store->config.directory);
}

bool salvage_replay(struct startup *startup)
{
    struct store *store = startup->store;
    struct entries logs = survey_entries(startup, FILE_LOG);
    uint64_t expected = survey_first_file(startup);

    for (struct entry *entry = logs.first; entry < logs.end; entry++) {
        /* One that has been set aside only counts if the salvage that did it was cut short. */
        if (entry->name.number < store->state.oldest_file ||
            (entry->name.kind == FILE_DAMAGED && startup->is_state_lost))
            continue;
        report_missing(store, expected, entry->name.number);
        expected = entry->name.number + 1;
        if (!salvage_file(startup, entry, known_length(startup, entry, logs.end)))
            return false;
    }
    report_missing(store, expected, startup->synced.file + 1);
    startup->may_have_lost_ids = true;
    return true;
}

bool salvage_set_aside(struct startup *startup)
{
    struct store *store = startup->store;
    struct entries logs = survey_entries(startup, FILE_LOG);

    for (struct entry *entry = logs.first; entry < logs.end; entry++) {
        if (!entry->is_damaged || entry->name.kind == FILE_DAMAGED)
            continue;
        struct file_name_text from = file_name_text(entry->name);
        entry->name.kind = FILE_DAMAGED;
        struct file_name_text to = file_name_text(entry->name);
        if (!store_check(store, disk_rename(store->disk, from.text, to.text), "rename", from.text))
            return false;
        log_line("salvage: the damaged file is now %s/%s", store->config.directory, to.text);
    }
    return store_check(store, disk_sync_directory(store->disk), "sync", "");
}
