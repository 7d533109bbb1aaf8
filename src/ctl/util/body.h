/* A job's body or note in JSON: as "body" if it is text, and otherwise as "body-base64". */
#pragma once

#include "base/text.h"

#include <jansson.h>

/* Whether it starts with a C1 control character or a bidirectional override (U+202A to U+202E,
 * U+2066 to U+2069) in UTF-8. The C library calls the overrides printable. */
bool body_starts_with_control(struct text body);

/* Whether it is UTF-8 with nothing that could steer a terminal, apart from tabs and line ends. */
bool body_is_text(struct text body);

/* Sets `key`, or `key`-base64. */
void body_add_to_json(json_t *object, const char *key, struct text body);

/* The room that body_encode needs, which covers the NUL that it adds. */
static inline size_t body_encoded_size(struct text body)
{
    return body.length / 3 * 4 + 5;
}

/* Writes base64, and returns the end. */
char *body_encode(char *to, struct text body);

/* `to` needs as much room as `base64`. False if that is malformed. */
bool body_decode(char *to, const char *base64, struct text *body);
