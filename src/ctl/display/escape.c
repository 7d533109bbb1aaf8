/* Prints untrusted bytes safely, and measures their width. */
#include "escape.h"

#include "../util/body.h"
#include "base/minmax.h"

#include <limits.h>
#include <wchar.h>
#include <wctype.h>

/* One character, as it is shown. */
struct glyph {
    char bytes[MB_LEN_MAX + 1];
    size_t width;
};

static struct glyph take_glyph(struct text *text)
{
    struct glyph glyph = {0};
    wchar_t c = 0;
    size_t size = mbrtowc(&c, text->data, text->length, &(mbstate_t){0});

    if (size > 0 && size <= MB_LEN_MAX && iswprint((wint_t)c) && wcwidth(c) >= 0 &&
        !body_starts_with_control(*text)) {
        memcpy(glyph.bytes, text->data, size);
        glyph.width = (size_t)wcwidth(c);
    } else {
        unsigned char byte = text->data[0];
        int letter = byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte == '\t' ? 't' : 0;
        size = 1;
        glyph.width = (size_t)(letter ? sprintf(glyph.bytes, "\\%c", letter)
                                      : sprintf(glyph.bytes, "\\x%02x", byte));
    }
    *text = text_after(*text, size);
    return glyph;
}

/* Takes up to `limit` bytes of printable ASCII, which is most text and needs no look at the locale.
 */
static struct text take_plain(struct text *text, size_t limit)
{
    struct text plain = {text->data, 0};

    while (plain.length < min(text->length, limit) && plain.data[plain.length] >= ' ' &&
           plain.data[plain.length] <= '~')
        plain.length++;
    *text = text_after(*text, plain.length);
    return plain;
}

size_t escape_width(struct text text, size_t limit)
{
    size_t width = take_plain(&text, limit).length;
    while (text.length > 0 && width <= limit)
        width += take_glyph(&text).width;
    return width;
}

void escape_print(FILE *file, struct text text, size_t limit)
{
    const char *ending = limit >= 3 && escape_width(text, limit) > limit ? "..." : "";
    struct text plain = take_plain(&text, limit - strlen(ending));
    size_t width = strlen(ending) + plain.length;

    fwrite(plain.data, 1, plain.length, file);
    while (text.length > 0) {
        struct glyph glyph = take_glyph(&text);
        if ((width += glyph.width) > limit)
            break;
        fputs(glyph.bytes, file);
    }
    fputs(ending, file);
}

void escape_print_lines(FILE *file, struct text text)
{
    bool ends_line = text.length > 0 && text.data[text.length - 1] == '\n';

    while (text.length > 0) {
        if (text.data[0] == '\n' || text.data[0] == '\t') {
            fputc(text.data[0], file);
            text = text_after(text, 1);
        } else {
            fputs(take_glyph(&text).bytes, file);
        }
    }
    if (!ends_line)
        fputc('\n', file);
}
