/* Numbers to and from text. A parser takes the whole text or nothing: no sign, no spaces. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

#include <stdint.h>

/* The most that either writer below produces. */
enum { NUMBER_MAX_LENGTH = 20 };

bool number_parse(struct text text, uint64_t limit, uint64_t *value);

/* Seconds below 2^32, with up to three decimals. */
bool number_parse_seconds(struct text text, nanos *duration);

/* Bytes, or with K, M or G after the digits, powers of 1024. */
bool number_parse_size(struct text text, uint64_t limit, uint64_t *bytes);

/* Both return the end of what they wrote, and add no NUL. */
char *number_write(char *to, uint64_t value);
/* Whole milliseconds, as seconds with no trailing zeros. */
char *number_write_seconds(char *to, nanos duration);
