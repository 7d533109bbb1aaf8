/* Version 7 of the old binlog, as 64-bit little-endian machines wrote it. It has no checksums. */
#include "startup.h"

#include "base/log.h"

#include <inttypes.h>

enum { BINLOG_VERSION = 7, WORD = 4, CRLF_SIZE = 2 };

/* A record is the length of the tube's name, the name, these fields, and with a name the body. */
enum {
    ID_AT = 0,
    PRIORITY_AT = 8,
    DELAY_AT = 16,
    TTR_AT = 24,
    BODY_SIZE_AT = 32,
    CREATED_AT = 40,
    DEADLINE_AT = 48,
    COUNTS_AT = 56,
    STATE_AT = 76,
    FIELDS_SIZE = 80,
};

enum old_state { OLD_DELETED, OLD_READY, OLD_RESERVED, OLD_BURIED, OLD_DELAYED, OLD_STATE_COUNT };

enum verdict { INTACT, AT_END, CUT_SHORT, DAMAGED };

static bool is_blank_from(struct reader *reader, uint64_t offset)
{
    for (const char *byte; (byte = reader_at(reader, offset, 1)); offset++) {
        if (*byte)
            return false;
    }
    return true;
}

static struct job_status read_status(const char *fields, nanos wall_offset)
{
    static const enum job_state states[OLD_STATE_COUNT] = {
        [OLD_BURIED] = JOB_BURIED, [OLD_DELAYED] = JOB_DELAYED};
    const char *counts = fields + COUNTS_AT;
    return (struct job_status){
        .state = states[(int)fields[STATE_AT]],
        .priority = get_u32(fields + PRIORITY_AT),
        .delay = earliest(get_u64(fields + DELAY_AT), UINT32_MAX * SECOND),
        .deadline = record_instant(get_u64(fields + DEADLINE_AT), wall_offset),
        .counts = {get_u32(counts), get_u32(counts + WORD), get_u32(counts + 2 * WORD),
                   get_u32(counts + 3 * WORD), get_u32(counts + 4 * WORD), 0},
    };
}

static bool decode(struct record *record, struct text tube, const char *fields, nanos wall_offset)
{
    unsigned state = (unsigned char)fields[STATE_AT];
    uint64_t id = get_u64(fields + ID_AT);
    if (state >= OLD_STATE_COUNT || id >= RECORD_NUMBER_MAX ||
        (tube.length > 0 && !name_is_valid(tube)))
        return false;

    *record = (struct record){.type = tube.length > 0 ? RECORD_JOB : RECORD_STATUS, .id = id};
    if (state == OLD_DELETED)
        record->type = RECORD_DELETE;
    record->tube = tube;
    record->status = read_status(fields, wall_offset);
    record->created = record_instant(get_u64(fields + CREATED_AT), wall_offset);
    record->ttr = (uint32_t)min(max(get_u64(fields + TTR_AT) / SECOND, 1), UINT32_MAX);
    return true;
}

/* Files are made at their full size, so a record that was cut short ends in zeros. */
static enum verdict read_record(struct reader *reader, uint64_t *offset, struct record *record,
                                nanos wall_offset)
{
    const char *bytes = reader_at(reader, *offset, WORD);
    uint32_t name_length = bytes ? get_u32(bytes) : 0;
    if (name_length > NAME_MAX_LENGTH)
        return DAMAGED;

    uint64_t fields_at = WORD + name_length, size = fields_at + FIELDS_SIZE;
    bytes = reader_at(reader, *offset, size);
    if (!bytes || get_u64(bytes + fields_at + ID_AT) == 0) {
        if (is_blank_from(reader, *offset))
            return AT_END;
        return is_blank_from(reader, *offset + size) ? CUT_SHORT : DAMAGED;
    }

    uint32_t body_size = name_length > 0 ? get_u32(bytes + fields_at + BODY_SIZE_AT) : 0;
    if (body_size > JOB_MAX_SIZE + CRLF_SIZE)
        return DAMAGED;
    if (!(bytes = reader_at(reader, *offset, size += body_size)))
        return CUT_SHORT;
    if (name_length > 0 &&
        (body_size < CRLF_SIZE || memcmp(bytes + size - CRLF_SIZE, "\r\n", CRLF_SIZE) != 0))
        return is_blank_from(reader, *offset + size - 1) ? CUT_SHORT : DAMAGED;

    if (!decode(record, (struct text){bytes + WORD, name_length}, bytes + fields_at, wall_offset))
        return DAMAGED;
    record->body = (struct text){bytes + size - body_size, saturating_sub(body_size, CRLF_SIZE)};
    *offset += size;
    return INTACT;
}

/* Buried jobs are in the order of the records that buried them, not of later copies of those. */
static void number_burial(const struct engine *engine, struct record *record)
{
    const struct job *job = engine_find_job(engine, record->id);
    bool is_copy = job && job->state == JOB_BURIED && record->type == RECORD_JOB;
    record->status.burial = is_copy ? job->history->burial : engine->last_burial + 1;
}

static bool replay_records(struct startup *startup, struct reader *reader, const char *name)
{
    struct store *store = startup->store;
    struct record record;
    uint64_t offset = WORD;
    enum verdict verdict;

    while ((verdict = read_record(reader, &offset, &record, store->wall_offset)) == INTACT) {
        number_burial(store->engine, &record);
        if (!replay_record(&startup->replay, &record))
            return store_fail_for_memory(store);
    }
    if (verdict == AT_END || reader->error)
        return true;

    const char *consequence = store->config.salvage ? "; dropped the rest of it" : SALVAGE_ADVICE;
    log_line("%s/%s is %s at offset %" PRIu64 "%s", store->config.directory, name,
             verdict == DAMAGED ? "damaged" : "cut short", offset,
             verdict == DAMAGED ? consequence : "; dropped that record");
    return verdict == CUT_SHORT || store->config.salvage;
}

static bool replay_file(struct startup *startup, struct file_name name)
{
    struct store *store = startup->store;
    struct reader reader = reader_open(store->disk, name, DISK_READ);
    struct file_name_text text = file_name_text(name);
    const char *start = reader_at(&reader, 0, WORD);
    uint32_t version = start ? get_u32(start) : 0;
    bool replayed = true;

    if (version == BINLOG_VERSION) {
        replayed = replay_records(startup, &reader, text.text);
    } else if (version != 0 || !is_blank_from(&reader, 0)) {
        log_line("%s/%s is of binlog version %" PRIu32 ", and only version %d (beanstalkd 1.5 to "
                 "1.13) can be imported; nothing was changed",
                 store->config.directory, text.text, version, BINLOG_VERSION);
        replayed = false;
    }
    return store_check(store, reader_close(&reader), "read", text.text) && replayed;
}

bool binlog_replay(struct startup *startup)
{
    struct entries binlogs = survey_entries(startup, FILE_BINLOG);
    for (const struct entry *entry = binlogs.first; entry < binlogs.end; entry++) {
        if (!replay_file(startup, entry->name))
            return false;
    }
    return true;
}

bool binlog_set_aside(struct startup *startup)
{
    struct store *store = startup->store;
    struct entries binlogs = survey_entries(startup, FILE_BINLOG);

    for (const struct entry *entry = binlogs.first; entry < binlogs.end; entry++) {
        struct file_name_text from = file_name_text(entry->name);
        struct file_name_text to =
            file_name_text((struct file_name){FILE_IMPORTED, entry->name.number, 0});
        if (!store_check(store, disk_rename(store->disk, from.text, to.text), "rename", from.text))
            return false;
    }
    log_line("imported the old binlog; its files are now %s/imported.binlog.*, and may be deleted",
             store->config.directory);
    return store_check(store, disk_sync_directory(store->disk), "sync", "");
}
