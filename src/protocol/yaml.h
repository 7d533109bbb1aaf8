/* The little of YAML that replies use. Many clients split it by hand, so the form is fixed. A `key`
 * is everything before the value, such as "  age: "; each call ends the line. */
#pragma once

#include "base/buffer.h"

static inline void yaml_start(struct buffer *buffer)
{
    buffer_add_string(buffer, "---\n");
}

static inline void yaml_number(struct buffer *buffer, const char *key, uint64_t value)
{
    buffer_add_string(buffer, key);
    buffer_add_number(buffer, value);
    buffer_add_string(buffer, "\n");
}

/* As it is. */
static inline void yaml_word(struct buffer *buffer, const char *key, struct text word)
{
    buffer_add_string(buffer, key);
    buffer_add_text(buffer, word);
    buffer_add_string(buffer, "\n");
}

void yaml_seconds(struct buffer *buffer, const char *key, nanos duration);
/* Always quoted. UTF-8 stays as it is; any other byte that is not printable is written as \xNN. */
void yaml_text(struct buffer *buffer, const char *key, struct text text);

static inline void yaml_string(struct buffer *buffer, const char *key, const char *string)
{
    yaml_text(buffer, key, text_of(string));
}

/* A tube's name or a pattern, quoted only if it would not be read as a string. */
void yaml_name(struct buffer *buffer, const char *key, struct text name);
/* The same, with no key and no end of line. */
void yaml_add_name(struct buffer *buffer, struct text name);
