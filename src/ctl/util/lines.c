/* Splits input into lines, and recognises files that are not lines of text. */
#include "lines.h"

#include "fail.h"
#include "value.h"

#include <errno.h>
#include <unistd.h>

/* SLACK is for a byte-order mark and a CR, which do not count toward the limit. */
enum { READ_SIZE = 64 * 1024, SLACK = 4 };

struct lines lines_new(struct memory *memory, int fd, size_t limit)
{
    return (struct lines){
        .fd = fd, .limit = limit, .separator = '\n', .buffer = buffer_new(memory)};
}

void lines_free(struct lines *lines)
{
    buffer_free(&lines->buffer);
}

void lines_fill(struct lines *lines)
{
    char *to = allocated(buffer_reserve(&lines->buffer, READ_SIZE));
    ssize_t count = read(lines->fd, to, READ_SIZE);

    if (count > 0)
        buffer_commit(&lines->buffer, to + count);
    else if (count == 0)
        lines->at_end = true;
    else
        lines->error = error_text(errno);
}

struct text lines_read_all(struct lines *lines, const char *name)
{
    while (!lines->at_end && buffer_length(&lines->buffer) <= lines->limit) {
        lines_fill(lines);
        if (lines->error)
            fail("cannot read %s: %s", name, lines->error);
    }
    return buffer_text(&lines->buffer);
}

/* Why a file that starts with these bytes would be misread, or NULL. */
static const char *wrong_format(struct text start, char separator)
{
    if (text_skip(&start, "\xff\xfe") || text_skip(&start, "\xfe\xff"))
        return "it is UTF-16; convert it with: iconv -f UTF-16 -t UTF-8";
    if (text_skip(&start, "\x1f\x8b"))
        return "it is compressed; pass it through zcat";
    if (text_skip(&start, "\x28\xb5\x2f\xfd"))
        return "it is compressed; pass it through zstdcat";
    if (text_skip(&start, "\3757zXZ"))
        return "it is compressed; pass it through xzcat";
    if (separator == '\0')
        return NULL;
    if (memchr(start.data, '\0', start.length))
        return HOLDS_NUL;
    if (!memchr(start.data, '\n', start.length) &&
        memchr(start.data, '\r', saturating_sub(start.length, 1)))
        return "its lines end in CR alone; convert it with: tr '\\r' '\\n'";
    return NULL;
}

/* Takes all up to the next separator, or up to the end of the file, or a piece that is over the
 * limit. */
static bool take_piece(struct lines *lines, struct text *piece, bool *terminated)
{
    *piece = buffer_text(&lines->buffer);
    const char *end =
        memchr(piece->data + lines->searched, lines->separator, piece->length - lines->searched);

    *terminated = end != NULL;
    if (end) {
        piece->length = (size_t)(end - piece->data);
    } else if (piece->length <= (lines->at_end ? 0 : lines->limit + SLACK)) {
        lines->searched = piece->length;
        return false;
    }
    lines->searched = 0;
    buffer_consume(&lines->buffer, piece->length + *terminated);
    return true;
}

bool lines_take(struct lines *lines, struct text *line)
{
    struct text start = buffer_text(&lines->buffer);
    bool terminated, unwanted;
    do {
        if (lines->error || !take_piece(lines, line, &terminated))
            return false;
        unwanted = lines->skipping;
        lines->skipping = !terminated;
    } while (unwanted);

    if (lines->number == 0 && (lines->error = wrong_format(start, lines->separator)))
        return false;
    if (lines->separator == '\n') {
        line->length -= line->length > 0 && line->data[line->length - 1] == '\r';
        text_skip(line, BYTE_ORDER_MARK);
    }
    lines->number++;
    return true;
}
