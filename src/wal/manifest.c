#include "manifest.h"

#include "frame.h"

#define MAGIC "beanstalkd log\n"
#define TEMPORARY_NAME MANIFEST_NAME ".new"

/* No real number of a segment or a job comes near this. */
#define NUMBER_LIMIT ((uint64_t)1 << 62)

/* A slot is the magic, the version, and a frame of 64-bit words. */
enum {
    SLOT_SIZE = 512,
    COPIES = 2,
    WATERMARK_SLOT = COPIES,
    SLOTS,
    VERSION_AT = sizeof MAGIC,
    FRAME_AT = VERSION_AT + 4,
    WORDS_AT = FRAME_AT + FRAME_HEADER,
    MANIFEST_WORDS = 10,
    WATERMARK_WORDS = 4,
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

/* Words that the slot lacks, as format 1's lacks the last two, are 0. */
static bool read_slot(const char *file, int slot, uint64_t *words, size_t count)
{
    const char *bytes = file + slot * SLOT_SIZE, *frame = bytes + FRAME_AT;
    uint32_t version = version_of(file, slot);
    if (version == 0 || version > FORMAT_VERSION ||
        !frame_is_intact(frame, SLOT_SIZE - FRAME_AT, version, frame - file))
        return false;
    size_t stored = frame_length(frame) / sizeof *words;
    for (size_t i = 0; i < count; i++)
        words[i] = i < stored ? get_u64(bytes + WORDS_AT + i * sizeof *words) : 0;
    return true;
}

static int write_copy(const struct manifest_file *file, int copy, const struct manifest *m)
{
    uint64_t words[MANIFEST_WORDS] = {
        m->phase,   m->run,      m->oldest_segment, m->synced.segment, m->synced.offset,
        m->next_id, m->id_limit, m->binlogs,        m->clock_skew,     m->saved_at,
    };
    return write_slot(file->disk, file->descriptor, copy, words, MANIFEST_WORDS);
}

static bool read_copy(const char *file, int copy, struct manifest *manifest)
{
    uint64_t w[MANIFEST_WORDS];
    if (!read_slot(file, copy, w, MANIFEST_WORDS) || w[0] > MANIFEST_OPEN ||
        (w[2] | w[3] | w[5] | w[6]) >= NUMBER_LIMIT)
        return false;
    *manifest = (struct manifest){w[0], w[1], w[2], {w[3], w[4]}, w[5], w[6], w[7], w[8], w[9]};
    return true;
}

int manifest_read(struct manifest_file *file, struct manifest_reading *reading)
{
    char bytes[SLOTS * SLOT_SIZE] = {0};
    uint64_t size, w[WATERMARK_WORDS];
    int error = disk_size(file->disk, file->descriptor, &size);
    if (error ||
        (error = disk_read(file->disk, file->descriptor, bytes, min(size, sizeof bytes), 0)))
        return error;

    *reading = (struct manifest_reading){0};
    for (int copy = COPIES - 1; copy >= 0; copy--) {
        if (read_copy(bytes, copy, &reading->manifest)) {
            reading->intact_copies++;
            file->first_copy = !copy;
        }
        if (version_of(bytes, copy) > FORMAT_VERSION)
            reading->later_version = version_of(bytes, copy);
    }
    if (reading->intact_copies > 0 && read_slot(bytes, WATERMARK_SLOT, w, WATERMARK_WORDS) &&
        w[0] == reading->manifest.run && w[1] < NUMBER_LIMIT)
        reading->watermark = (struct watermark){w[0], {w[1], w[2]}, w[3]};
    return 0;
}

int manifest_sync(struct manifest_file *file)
{
    int error = disk_sync(file->disk, file->descriptor);
    if (error) /* the copy that was read may be the torn one now */
        manifest_read(file, &(struct manifest_reading){0});
    return error;
}

int manifest_create(struct manifest_file *file, const struct manifest *manifest)
{
    static const uint64_t no_watermark[WATERMARK_WORDS];
    disk_close_file(file->disk, file->descriptor);
    int error = disk_open_file(file->disk, TEMPORARY_NAME, DISK_CREATE, &file->descriptor);
    if (error ||
        (error = write_slot(file->disk, file->descriptor, WATERMARK_SLOT, no_watermark,
                            WATERMARK_WORDS)) ||
        (error = manifest_save(file, manifest)) ||
        (error = disk_rename(file->disk, TEMPORARY_NAME, MANIFEST_NAME)))
        return error;
    return disk_sync_directory(file->disk);
}

int manifest_save(struct manifest_file *file, const struct manifest *manifest)
{
    for (int i = 0; i < COPIES; i++, file->first_copy = !file->first_copy) {
        int error = write_copy(file, file->first_copy, manifest);
        if (error || (error = disk_sync(file->disk, file->descriptor)))
            return error;
    }
    return 0;
}

static void write_watermark(const struct watermark_request *request,
                            const struct watermark *watermark)
{
    uint64_t words[WATERMARK_WORDS] = {watermark->run, watermark->reached.segment,
                                       watermark->reached.offset, watermark->cache_id};
    write_slot(request->disk, request->descriptor, WATERMARK_SLOT, words, WATERMARK_WORDS);
}

void manifest_write_watermark(const struct watermark_request *request)
{
    if (request->value.run != 0)
        write_watermark(request, &request->value);
}

void manifest_clear_watermark(const struct watermark_request *request)
{
    write_watermark(request, &(struct watermark){0});
}
