/* Durations as people write them. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

enum { DURATION_SIZE = 32 };

/* The longest delay, pause or TTR that the protocol can carry. */
#define DURATION_MAX (UINT32_MAX * SECOND)

/* Reads 90, 1.5, 250ms, 5m, 2d or 1h30m: whole milliseconds, up to DURATION_MAX. */
bool duration_parse(struct text text, nanos *duration);
/* Writes the two largest units, as in 1h30m, and returns `to`. */
const char *duration_format(char to[static DURATION_SIZE], nanos duration);
/* Writes it in the largest unit that loses nothing, as in 90m, and returns `to`. */
const char *duration_format_exact(char to[static DURATION_SIZE], nanos duration);
