/* Reads lines in bounded memory. They end in LF or CRLF, the last perhaps in neither. A byte-order
 * mark is dropped from any line, since files may have been joined. With a `separator` of NUL, lines
 * are taken exactly. */
#pragma once

#include "base/buffer.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define HOLDS_NUL                                                                                  \
    "it holds NUL bytes: convert UTF-16 with iconv, or give NUL-separated jobs to put -0"

struct lines {
    int fd;
    size_t limit;
    char separator; /* LF, unless changed before the first read */
    struct buffer buffer;
    size_t searched;   /* how much of the buffer is known to hold no separator */
    uint64_t number;   /* of the line last taken, from 1 */
    bool skipping;     /* the rest of a line that was too long */
    bool at_end;       /* the file has been read; lines may still be in the buffer */
    const char *error; /* why the reading ended early, or NULL */
};

struct lines lines_new(struct memory *memory, int fd, size_t limit);
void lines_free(struct lines *lines);

/* Reads once, which may block. */
void lines_fill(struct lines *lines);

/* Instead of taking lines: the whole file as it is, or enough of it to be over the limit. Ends the
 * program on a failure, calling the file `name`. */
struct text lines_read_all(struct lines *lines, const char *name);

/* The next line that has been read, without its ending, valid until the next fill. One that is
 * longer than the limit may be cut short, but stays longer than the limit. */
bool lines_take(struct lines *lines, struct text *line);

static inline bool lines_ended(const struct lines *lines)
{
    return lines->error || (lines->at_end && buffer_length(&lines->buffer) == 0);
}
