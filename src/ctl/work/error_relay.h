/* Copies a command's standard error to ours, and keeps the end of it for the job's note. */
#pragma once

#include "base/text.h"

#include <poll.h>

enum { ERROR_TAIL_SIZE = 2048 };

struct error_relay {
    int pipe;     /* the end to read, or -1 */
    bool blocked; /* our standard error is full, so the command has to wait */
    size_t total; /* bytes so far */
    char tail[ERROR_TAIL_SIZE];
};

/* What to poll for, and what to do with the events that poll reports. */
struct pollfd error_relay_poll(const struct error_relay *relay);
void error_relay_step(struct error_relay *relay, short events);

/* Once the command has ended: copies what is left, and gives up the pipe. */
void error_relay_finish(struct error_relay *relay);

/* The last lines, without white space around them. */
struct text error_relay_tail(const struct error_relay *relay);
