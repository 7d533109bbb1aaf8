/* The body is searched and not parsed, which takes no memory and little time. */
#include "job_class.h"

#include "base/minmax.h"

#include <ctype.h>

enum { MOST_SEARCHED = 64 * 1024 };

/* After each of these, the class is in the next pair of quotes. */
static const struct text markers[] = {
    TEXT("\"displayName\":"),       /* Laravel */
    TEXT("\"headers\":{\"type\":"), /* Symfony's own serializer */
    TEXT(
        "Envelope\\\\0message\\\\\\\";O:"), /* Symfony's default: serialize(), addslashes(), JSON */
};

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '@' || c == '\\';
}

/* Each level of quoting has doubled the backslashes, and put some before the closing quote. */
static void copy_name(struct text text, char name[JOB_CLASS_SIZE])
{
    size_t length = 0;

    text_take_until(&text, '"');
    for (size_t i = 1; i + 1 < text.length && length < JOB_CLASS_SIZE - 1; i++) {
        char c = text.data[i], next = text.data[i + 1];
        if (!is_in_name(c)) {
            length = c == '"' ? length : 0;
            break;
        }
        if (c != '\\' || (next != '\\' && next != '"'))
            name[length++] = c;
    }
    name[length] = '\0';
}

void job_class_of(struct text body, char name[JOB_CLASS_SIZE])
{
    name[0] = '\0';
    if (!text_starts_with(body, text_of("{\"")))
        return;

    body.length = min(body.length, MOST_SEARCHED);
    for (size_t i = 0; i < sizeof markers / sizeof *markers && !name[0]; i++) {
        const char *found = memmem(body.data, body.length, markers[i].data, markers[i].length);
        if (found)
            copy_name(text_after(body, (size_t)(found - body.data) + markers[i].length), name);
    }
}
