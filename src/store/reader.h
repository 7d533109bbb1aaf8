/* Reads a file through a window that moves along it. */
#pragma once

#include "disk.h"
#include "file_name.h"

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
struct reader reader_open(struct disk *disk, struct file_name name, enum disk_access access);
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

/* The intact record at `offset`, without its frame; empty if there is none. */
struct text reader_record(struct reader *reader, uint64_t salt, uint64_t offset);
/* Moves `offset` on to the first intact frame header, and returns the size of that frame, whose
 * record may or may not be intact. 0 if there is none. */
uint64_t reader_find_frame(struct reader *reader, uint64_t salt, uint64_t *offset);
