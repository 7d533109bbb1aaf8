#include "wal/reader.h"

#include "base/minmax.h"
#include "disk.h"

#include <stdlib.h>

/* Small enough to stay in the processor's cache. */
enum { WINDOW_SIZE = 128 * 1024, BLOCK_SIZE = 4096 };

struct reader reader_open(struct disk *disk, const char *name)
{
    struct reader reader = {.disk = disk, .file = -1};
    reader.error = disk_open_file(disk, name, DISK_READ, &reader.file);
    if (!reader.error)
        reader.error = disk_size(disk, reader.file, &reader.size);
    return reader;
}

int reader_close(struct reader *reader)
{
    disk_close_file(reader->disk, reader->file);
    free(reader->window);
    return reader->error;
}

static void read_what_is_left(struct reader *reader, uint64_t start, uint64_t end)
{
    for (uint64_t at = start, count; at < end; at += count) {
        char *to = reader->window + (at - start);
        count = min(BLOCK_SIZE - at % BLOCK_SIZE, end - at);
        if (disk_read(reader->disk, reader->file, to, count, at) != 0)
            memset(to, 0, count);
    }
}

const char *reader_fetch(struct reader *reader, uint64_t offset, uint64_t count)
{
    if (reader->error || offset + count > reader->size)
        return NULL;

    size_t size = min(max(count, WINDOW_SIZE), reader->size - offset);
    reader->start = reader->end = 0;
    if (size > reader->capacity) {
        free(reader->window);
        reader->window = malloc(reader->capacity = size);
    }
    int error = reader->window ? disk_read(reader->disk, reader->file, reader->window, size, offset)
                               : ENOMEM;
    if (error == EIO && reader->is_lenient)
        read_what_is_left(reader, offset, offset + size);
    else if ((reader->error = error))
        return NULL;

    reader->start = offset;
    reader->end = offset + size;
    return reader->window;
}
