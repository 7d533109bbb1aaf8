#include "state.h"

#include "frame.h"
#include "record.h"

#define MAGIC "beanstalkd log\n"
#define DRAFT_NAME STATE_NAME ".new"

/* Three slots: two copies of the state, then the note. Each is the magic, the version, and a frame
 * of 64-bit words. */
enum {
    SLOT_SIZE = 512,
    COPIES = 2,
    NOTE_SLOT = COPIES,
    SLOTS,
    VERSION_AT = sizeof MAGIC,
    FRAME_AT = VERSION_AT + 4,
    WORDS_AT = FRAME_AT + FRAME_HEADER,
    STATE_WORDS = 8,
    NOTE_WORDS = 4,
};

static int write_slot(struct disk *disk, int file, int slot, const uint64_t *words, int count)
{
    char bytes[SLOT_SIZE] = MAGIC;
    put_u32(bytes + VERSION_AT, FORMAT_VERSION);
    put_u32(bytes + FRAME_AT, count * sizeof *words);
    for (int i = 0; i < count; i++)
        put_u64(bytes + WORDS_AT + i * sizeof *words, words[i]);
    frame_seal(bytes + FRAME_AT, text_of(""), FORMAT_VERSION, slot * SLOT_SIZE + FRAME_AT);
    return disk_write_text(disk, file, (struct text){bytes, sizeof bytes}, slot * SLOT_SIZE);
}

/* 0 if the slot is not one at all. */
static uint32_t version_of(const char *file, int slot)
{
    const char *bytes = file + slot * SLOT_SIZE;
    return memcmp(bytes, MAGIC, sizeof MAGIC) == 0 ? get_u32(bytes + VERSION_AT) : 0;
}

static bool read_slot(const char *file, int slot, uint64_t *words, int count)
{
    const char *bytes = file + slot * SLOT_SIZE, *frame = bytes + FRAME_AT;
    if (version_of(file, slot) != FORMAT_VERSION || frame_length(frame) != count * sizeof *words ||
        !frame_header_is_intact(frame, FORMAT_VERSION, frame - file) ||
        !frame_record_is_intact(frame))
        return false;
    for (int i = 0; i < count; i++)
        words[i] = get_u64(bytes + WORDS_AT + i * sizeof *words);
    return true;
}

static int write_copy(struct disk *disk, int file, int copy, const struct state *state)
{
    uint64_t words[STATE_WORDS] = {
        state->phase,         state->run,     state->oldest_file, state->synced.file,
        state->synced.offset, state->next_id, state->id_limit,    state->binlogs,
    };
    return write_slot(disk, file, copy, words, STATE_WORDS);
}

static bool read_copy(const char *file, int copy, struct state *state)
{
    uint64_t w[STATE_WORDS];
    if (!read_slot(file, copy, w, STATE_WORDS) || w[0] > PHASE_OPEN ||
        (w[2] | w[3] | w[5] | w[6]) >= RECORD_NUMBER_MAX)
        return false;
    *state = (struct state){w[0], w[1], w[2], {w[3], w[4]}, w[5], w[6], w[7]};
    return true;
}

int state_read(struct disk *disk, int file, struct state_reading *reading)
{
    char bytes[SLOTS * SLOT_SIZE] = {0};
    uint64_t size, w[NOTE_WORDS];
    int error = disk_size(disk, file, &size);
    if (error || (error = disk_read(disk, file, bytes, min(size, sizeof bytes), 0)))
        return error;

    *reading = (struct state_reading){0};
    for (int copy = COPIES - 1; copy >= 0; copy--) {
        reading->intact_copies += read_copy(bytes, copy, &reading->state);
        if (version_of(bytes, copy) > FORMAT_VERSION)
            reading->other_version = version_of(bytes, copy);
    }
    if (reading->intact_copies > 0 && read_slot(bytes, NOTE_SLOT, w, NOTE_WORDS) &&
        w[0] == reading->state.run && w[1] < RECORD_NUMBER_MAX)
        reading->note = (struct state_note){w[0], {w[1], w[2]}, w[3]};
    return 0;
}

int state_create(struct disk *disk, const struct state *state, int *file)
{
    int error = disk_open_file(disk, DRAFT_NAME, DISK_CREATE, file);
    if (error || (error = state_write_note(disk, *file, &(struct state_note){0})) ||
        (error = state_save(disk, *file, state)) ||
        (error = disk_rename(disk, DRAFT_NAME, STATE_NAME)))
        return error;
    return disk_sync_directory(disk);
}

int state_save(struct disk *disk, int file, const struct state *state)
{
    int error = 0;
    for (int copy = 0; copy < COPIES && !error; copy++) {
        if (!(error = write_copy(disk, file, copy, state)))
            error = disk_sync(disk, file);
    }
    return error;
}

int state_write_note(struct disk *disk, int file, const struct state_note *note)
{
    uint64_t words[NOTE_WORDS] = {note->run, note->synced.file, note->synced.offset,
                                  note->cache_id};
    return write_slot(disk, file, NOTE_SLOT, words, NOTE_WORDS);
}
