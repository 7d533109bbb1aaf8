#include "binlog.h"

#include "base/codec.h"
#include "base/log.h"
#include "record/record.h"
#include "wal/log.h"

#include <errno.h>
#include <inttypes.h>

enum { BINLOG_VERSION = 7, WORD = 4, CRLF_SIZE = 2 };

/* A record is the length of the tube's name, the name, these fields, and with a name the body. */
enum {
    ID_AT = 0,
    PRIORITY_AT = 8,
    DELAY_AT = 16,
    TTR_AT = 24,
    CREATED_AT = 40,
    DEADLINE_AT = 48,
    COUNTS_AT = 56,
};

/* What it takes to find the end of a record. */
struct layout {
    size_t body_size_at, state_at, size;
};

static const struct layout usual_layout = {32, 76, 80};
/* 32-bit x86 aligns the same fields to 4 bytes. Such a file is recognised, but not imported. */
static const struct layout narrow_layout = {28, 68, 72};

enum old_state { OLD_DELETED, OLD_READY, OLD_RESERVED, OLD_BURIED, OLD_DELAYED, OLD_STATE_COUNT };

/* Borrowed from the reader. */
struct old_record {
    struct text tube, body;
    const char *fields;
    enum old_state state;
};

enum verdict { INTACT, AT_END, CUT_SHORT, DAMAGED };

static bool is_blank_from(struct reader *reader, uint64_t offset)
{
    for (const char *byte; (byte = reader_at(reader, offset, 1)); offset++) {
        if (*byte)
            return false;
    }
    return true;
}

/* Files are made at their full size, so a record that was cut short ends in zeros. */
static enum verdict read_record(struct reader *reader, const struct layout *layout,
                                uint64_t *offset, struct old_record *old)
{
    const char *bytes = reader_at(reader, *offset, WORD);
    uint32_t name_length = bytes ? get_u32(bytes) : 0;
    if (name_length > NAME_MAX_LENGTH)
        return DAMAGED;

    uint64_t fields_at = WORD + name_length, size = fields_at + layout->size;
    bytes = reader_at(reader, *offset, size);
    if (!bytes || get_u64(bytes + fields_at + ID_AT) == 0) {
        if (is_blank_from(reader, *offset))
            return AT_END;
        return is_blank_from(reader, *offset + size) ? CUT_SHORT : DAMAGED;
    }

    uint32_t body_size = name_length > 0 ? get_u32(bytes + fields_at + layout->body_size_at) : 0;
    if (body_size > JOB_MAX_SIZE + CRLF_SIZE)
        return DAMAGED;
    if (!(bytes = reader_at(reader, *offset, size += body_size)))
        return CUT_SHORT;
    if (name_length > 0 &&
        (body_size < CRLF_SIZE || memcmp(bytes + size - CRLF_SIZE, "\r\n", CRLF_SIZE) != 0))
        return is_blank_from(reader, *offset + size - 1) ? CUT_SHORT : DAMAGED;

    *old = (struct old_record){
        .tube = {bytes + WORD, name_length},
        .body = {bytes + size - body_size, saturating_sub(body_size, CRLF_SIZE)},
        .fields = bytes + fields_at,
        .state = (unsigned char)bytes[fields_at + layout->state_at],
    };
    if (old->state >= OLD_STATE_COUNT || get_u64(old->fields + ID_AT) >= RECORD_NUMBER_MAX ||
        (name_length > 0 && !name_is_valid(old->tube)))
        return DAMAGED;
    *offset += size;
    return INTACT;
}

static struct job_status decode_status(const struct old_record *old, nanos wall_offset)
{
    static const enum job_state states[OLD_STATE_COUNT] = {
        [OLD_BURIED] = JOB_BURIED, [OLD_DELAYED] = JOB_DELAYED};
    static const enum job_counter counters[] = {JOB_RESERVES, JOB_TIMEOUTS, JOB_RELEASES,
                                                JOB_BURIES, JOB_KICKS};
    struct job_status status = {
        .state = states[old->state],
        .priority = get_u32(old->fields + PRIORITY_AT),
        .delay = earliest(get_u64(old->fields + DELAY_AT), UINT32_MAX * SECOND),
    };
    if (status.state == JOB_DELAYED)
        status.deadline = record_instant(get_u64(old->fields + DEADLINE_AT), wall_offset);
    for (size_t i = 0; i < sizeof counters / sizeof *counters; i++)
        status.counts[counters[i]] = get_u32(old->fields + COUNTS_AT + i * WORD);
    return status;
}

static bool apply(struct engine *engine, const struct old_record *old, nanos wall_offset)
{
    struct record record = {
        .type = old->state == OLD_DELETED ? RECORD_DELETE
                : old->tube.length > 0    ? RECORD_JOB
                                          : RECORD_STATUS,
        .job = {.id = get_u64(old->fields + ID_AT),
                .tube = old->tube,
                .status = decode_status(old, wall_offset),
                .created = record_instant(get_u64(old->fields + CREATED_AT), wall_offset),
                .ttr = (uint32_t)min(max(get_u64(old->fields + TTR_AT) / SECOND, 1), UINT32_MAX),
                .body = old->body},
    };

    /* Buried jobs keep the order of the records that buried them, not that of later copies. */
    const struct job *job = engine_find_job(engine, record.job.id);
    bool is_copy = job && job->state == JOB_BURIED && record.type == RECORD_JOB;
    if (old->state == OLD_BURIED)
        record.job.status.burial = is_copy ? job_status(job).burial : engine->last_burial + 1;
    return record_apply(engine, &record);
}

/* Whether more of the file makes sense in the other layout than the `offset` bytes that did. */
static bool is_narrow(struct reader *file, uint64_t offset)
{
    uint64_t reached = WORD;
    while (read_record(file, &narrow_layout, &reached, &(struct old_record){0}) == INTACT)
        continue;
    return reached > offset;
}

static bool refuse_machine(const char *path, const char *kind)
{
    log_line(
        "%s was written on a %s machine, and cannot be imported; nothing was changed. Serve it "
        "with the old beanstalkd, and move the jobs with beanstalkctl dump and restore",
        path, kind);
    return false;
}

static bool import_records(struct engine *engine, nanos wall_offset, struct reader *file,
                           const char *path, bool salvages)
{
    struct old_record old;
    uint64_t offset = WORD;
    enum verdict verdict;

    while ((verdict = read_record(file, &usual_layout, &offset, &old)) == INTACT) {
        if (!apply(engine, &old, wall_offset)) {
            file->error = ENOMEM;
            return false;
        }
    }
    if (verdict == AT_END || file->error)
        return true;
    if (is_narrow(file, offset))
        return refuse_machine(path, "32-bit");

    if (verdict == CUT_SHORT)
        log_line("%s is cut short at offset %" PRIu64 "; dropped that record", path, offset);
    else
        log_line("%s is damaged at offset %" PRIu64 "%s", path, offset,
                 salvages ? "; dropped the rest of it" : SALVAGE_ADVICE);
    return verdict == CUT_SHORT || salvages;
}

bool binlog_import(struct engine *engine, nanos wall_offset, struct reader *file, const char *path,
                   bool salvages)
{
    const char *start = reader_at(file, 0, WORD);
    uint32_t version = start ? get_u32(start) : 0;

    if (version == BINLOG_VERSION)
        return import_records(engine, wall_offset, file, path, salvages);
    if (version == 0 && is_blank_from(file, 0))
        return true;
    if (version == (uint32_t)BINLOG_VERSION << 24)
        return refuse_machine(path, "big-endian");
    log_line("%s is of binlog version %" PRIu32
             ", and only version %d (beanstalkd 1.5 to 1.13) can "
             "be imported; nothing was changed",
             path, version, BINLOG_VERSION);
    return false;
}
