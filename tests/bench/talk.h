/* One command at a time, waiting for its reply: for setting a scene and checking the outcome.
 * Returned text lasts until the next call on any wire. */
#pragma once

#include "wire.h"

#include <stdint.h>

/* Sends a line; CRLF is added. */
__attribute__((format(printf, 2, 3))) void talk_say(struct wire *wire, const char *format, ...);
/* Whether a reply has begun to arrive. */
bool talk_answered(struct wire *wire);

/* The next line, without its CRLF. */
const char *talk_line(struct wire *wire);
/* Fails unless the next line is `word`, alone or with a number, which is returned. */
uint64_t talk_expect(struct wire *wire, const char *word);
/* The text of an `OK <bytes>` reply. */
const char *talk_document(struct wire *wire);
/* Everything until the other side closes. */
const char *talk_rest(struct wire *wire);

/* One number out of `stats`. */
uint64_t talk_statistic(struct wire *wire, const char *key);
/* Returns once that number equals `value`. */
void talk_await(struct wire *wire, const char *key, uint64_t value);
