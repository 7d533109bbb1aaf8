/* Reads a file through a window that moves along it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct reader {
    struct disk *disk;
    int file;
    uint64_t size;
    int error;       /* the first that there was */
    bool is_lenient; /* what the disk cannot read counts as zeros, not as an error */

    char *window;
    uint64_t start, end; /* the part of the file that is in the window */
    size_t capacity;
};

/* A reader that could not open its file has an error, and a size of 0. */
struct reader reader_open(struct disk *disk, const char *name);
/* Returns its error. */
int reader_close(struct reader *reader);

const char *reader_fetch(struct reader *reader, uint64_t offset, uint64_t count);

/* `count` bytes, valid until the next call. NULL past the end of the file, or after an error. */
static inline const char *reader_at(struct reader *reader, uint64_t offset, uint64_t count)
{
    if (offset >= reader->start && offset + count <= reader->end)
        return reader->window + (offset - reader->start);
    return reader_fetch(reader, offset, count);
}
