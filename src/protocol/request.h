/* From a line of text to a command and its arguments. */
#pragma once

#include "protocol/command.h"

struct argument {
    uint64_t number; /* durations are in nanos, and a state is its enum job_state */
    struct text text;
};

struct request {
    const struct command *command;
    int count;
    struct argument arguments[COMMAND_MAX_ARGUMENTS];
};

enum line_kind {
    LINE_INCOMPLETE,
    LINE_REQUEST,
    LINE_UNKNOWN,
    LINE_MALFORMED,
    LINE_HTTP,
};

/* Reads the line at the start of `input`. It may be found malformed, or HTTP, before all of it has
 * arrived; otherwise `*length` is its length with its ending. `request` borrows from `input`. */
enum line_kind request_parse(struct text input, struct request *request, size_t *length);

/* Whether the malformed line at the start of `input` is a put that still gives a body's size. */
bool request_announces_body(struct text input, uint64_t *size);
