/* Splits input into lines, and recognises files that are not lines of text. */
#include "lines.h"

#include "fail.h"
#include "value.h"

#include <errno.h>
#include <unistd.h>

/* A line of the greatest length may still have a byte-order mark and a CR around it. */
enum { READ_SIZE = 64 * 1024, SLACK = 4 };

struct lines lines_new(struct memory *memory, int fd, size_t limit)
{
    return (struct lines){.fd = fd, .limit = limit, .buffer = buffer_new(memory)};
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

/* Why a file that starts with this line would be misread, or NULL. */
static const char *wrong_format(struct text line, bool has_lf)
{
    if (text_skip(&line, "\xff\xfe") || text_skip(&line, "\xfe\xff"))
        return "it is UTF-16; convert it with: iconv -f UTF-16 -t UTF-8";
    if (text_skip(&line, "\x1f\x8b"))
        return "it is compressed; pass it through zcat";
    if (text_skip(&line, "\x28\xb5\x2f\xfd"))
        return "it is compressed; pass it through zstdcat";
    if (text_skip(&line, "\3757zXZ"))
        return "it is compressed; pass it through xzcat";
    if (!has_lf && memchr(line.data, '\r', line.length))
        return "its lines end in CR alone; convert it with: tr '\\r' '\\n'";
    return NULL;
}

/* Takes all up to the next LF, or up to the end of the file, or a piece that is over the limit. */
static bool take_piece(struct lines *lines, struct text *piece, bool *has_lf)
{
    *piece = buffer_text(&lines->buffer);
    const char *end = memchr(piece->data + lines->searched, '\n', piece->length - lines->searched);

    *has_lf = end != NULL;
    if (end) {
        piece->length = (size_t)(end - piece->data);
    } else if (piece->length <= (lines->at_end ? 0 : lines->limit + SLACK)) {
        lines->searched = piece->length;
        return false;
    }
    lines->searched = 0;
    buffer_consume(&lines->buffer, piece->length + *has_lf);
    return true;
}

bool lines_take(struct lines *lines, struct text *line)
{
    bool has_lf, unwanted;
    do {
        if (lines->error || !take_piece(lines, line, &has_lf))
            return false;
        unwanted = lines->skipping;
        lines->skipping = !has_lf;
    } while (unwanted);

    if (line->length > 0 && line->data[line->length - 1] == '\r')
        line->length--;
    if (lines->number == 0) {
        text_skip(line, "\xef\xbb\xbf");
        lines->error = wrong_format(*line, has_lf);
    }
    lines->number += !lines->error;
    return !lines->error;
}
