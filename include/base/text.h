/* Borrowed bytes with a length. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct text {
    const char *data;
    size_t length;
};

/* Initialises a text from a string literal. */
#define TEXT(literal)                                                                              \
    {                                                                                              \
        "" literal, sizeof(literal) - 1                                                            \
    }

static inline struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

static inline bool text_equals(struct text a, struct text b)
{
    return a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

static inline bool text_starts_with(struct text text, struct text prefix)
{
    return text.length >= prefix.length && memcmp(text.data, prefix.data, prefix.length) == 0;
}

/* What follows the first `count` bytes. */
static inline struct text text_after(struct text text, size_t count)
{
    return (struct text){text.data + count, text.length - count};
}

/* Takes everything before the first `separator` off the front of `text`, leaving the separator. */
static inline struct text text_take_until(struct text *text, char separator)
{
    struct text taken = {text->data, 0};
    while (taken.length < text->length && taken.data[taken.length] != separator)
        taken.length++;
    *text = text_after(*text, taken.length);
    return taken;
}
