#include "yaml.h"

#include <ctype.h>
#include <strings.h>

#define DIGITS "0123456789"

/* Takes the run of these characters off the front, and returns its length. */
static size_t take(struct text *text, const char *characters)
{
    size_t count = 0;
    while (count < text->length && strchr(characters, text->data[count]))
        count++;
    *text = text_after(*text, count);
    return count;
}

static bool take_one(struct text *text, const char *characters)
{
    bool found = text->length > 0 && strchr(characters, text->data[0]);
    *text = text_after(*text, found);
    return found;
}

static bool is_keyword(struct text name)
{
    static const struct text keywords[] = {
        TEXT("true"), TEXT("false"), TEXT("yes"),  TEXT("no"),   TEXT("on"),
        TEXT("off"),  TEXT("null"),  TEXT(".nan"), TEXT(".inf"), TEXT("+.inf"),
    };
    for (size_t i = 0; name.length <= 5 && i < sizeof keywords / sizeof *keywords; i++) {
        if (name.length == keywords[i].length &&
            strncasecmp(name.data, keywords[i].data, name.length) == 0)
            return true;
    }
    return false;
}

static bool is_number(struct text name)
{
    take_one(&name, "+");
    struct text based = name;
    if (take_one(&based, "0")) {
        const char *digits = take_one(&based, "xX")   ? DIGITS "abcdefABCDEF_"
                             : take_one(&based, "oO") ? "01234567_"
                             : take_one(&based, "bB") ? "01_"
                                                      : "";
        if (take(&based, digits) > 0 && based.length == 0)
            return true;
    }

    bool has_digits = take(&name, DIGITS) > 0;
    if (has_digits)
        take(&name, DIGITS "_");
    if (take_one(&name, "."))
        has_digits |= take(&name, DIGITS "_") > 0;
    if (take_one(&name, "eE")) {
        take_one(&name, "+-");
        has_digits &= take(&name, DIGITS) > 0;
    }
    return has_digits && name.length == 0;
}

static bool is_date(struct text name)
{
    if (take(&name, DIGITS) != 4)
        return false;
    for (int part = 0; part < 2; part++) {
        size_t digits = take_one(&name, "-") ? take(&name, DIGITS) : 0;
        if (digits < 1 || digits > 2)
            return false;
    }
    return name.length == 0;
}

/* By YAML 1.1 or 1.2, as the common parsers read them. */
static bool reads_as_string(struct text name)
{
    bool starts_with_letter = isalpha((unsigned char)name.data[0]);
    return !is_keyword(name) && name.data[name.length - 1] != '*' &&
           (starts_with_letter || (!is_number(name) && !is_date(name)));
}

void yaml_add_name(struct buffer *buffer, struct text name)
{
    if (reads_as_string(name)) {
        buffer_add_text(buffer, name);
        return;
    }
    buffer_add_string(buffer, "\"");
    buffer_add_text(buffer, name);
    buffer_add_string(buffer, "\"");
}

void yaml_name(struct buffer *buffer, const char *key, struct text name)
{
    buffer_add_string(buffer, key);
    yaml_add_name(buffer, name);
    buffer_add_string(buffer, "\n");
}

void yaml_seconds(struct buffer *buffer, const char *key, nanos duration)
{
    buffer_add_string(buffer, key);
    buffer_add_seconds(buffer, duration);
    buffer_add_string(buffer, "\n");
}

/* The length of the character at the start, if it is one that YAML takes as it is; or else 0. That
 * leaves out controls, the line and paragraph separators, and what is not a character. */
static size_t plain_length(struct text text)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    unsigned char first = (unsigned char)text.data[0];
    size_t length = first >= 0xf8   ? 0
                    : first >= 0xf0 ? 4
                    : first >= 0xe0 ? 3
                    : first >= 0xc0 ? 2
                                    : 0;
    uint32_t code = first & (0x7fU >> length);

    if (first < 0x80)
        return isprint(first) && first != '"' && first != '\\';
    for (size_t i = 1; i < length; i++) {
        if (i >= text.length || (text.data[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text.data[i] & 0x3f);
    }
    bool is_special = (code >= 0xd800 && code <= 0xdfff) || code == 0x2028 || code == 0x2029 ||
                      code == 0xfffe || code == 0xffff || code > 0x10ffff;
    return code >= least[length] && !is_special ? length : 0;
}

void yaml_text(struct buffer *buffer, const char *key, struct text text)
{
    static const char hex[] = "0123456789abcdef";

    buffer_add_string(buffer, key);
    buffer_add_string(buffer, "\"");
    while (text.length > 0) {
        unsigned char byte = (unsigned char)text.data[0];
        size_t length = plain_length(text);
        if (length > 0)
            buffer_add(buffer, text.data, length);
        else
            buffer_add(buffer, (char[]){'\\', 'x', hex[byte >> 4], hex[byte & 15]}, 4);
        text = text_after(text, max(length, 1));
    }
    buffer_add_string(buffer, "\"\n");
}
