/* From a line of text to a command and its arguments. */
#pragma once

#include "protocol/command.h"

struct argument {
    uint64_t number;  /* durations are in nanos, and a state is its enum job_state */
    struct text text; /* of one that is not a number */
};

struct request {
    const struct command *command;
    struct text line; /* with its CRLF */
    int count;
    struct argument arguments[COMMAND_MAX_ARGUMENTS];
    struct text tail; /* the ARGUMENT_TAIL, or empty */

    /* Of a command with a body. The parser sets only its length. */
    struct text body;
    struct job *job; /* for COMMAND_ADDS_JOB: holds the body, and is the handler's to put or free */
};

enum line_kind {
    LINE_INCOMPLETE,
    LINE_REQUEST,
    LINE_BLANK, /* a lone LF, such as `echo` adds */
    LINE_UNKNOWN,
    LINE_MALFORMED,
    LINE_HTTP,
};

/* Reads the line at the start of `input`, from which `request` borrows. It may be found malformed,
 * or HTTP, before all of it has arrived. A malformed line sets only `command`, to NULL if the verb
 * is unknown too, and an unknown one only `line`. */
enum line_kind request_parse(struct text input, struct request *request);

/* Whether the malformed line at the start of `input` still gives the size of a body. */
bool request_announces_body(const struct command *command, struct text input, uint64_t *size);

/* Takes the next word off a tail. Empty at its end. */
struct text request_take_word(struct text *tail);

/* The number that is the argument at `index`, or 0 if that was left out. */
static inline uint64_t request_optional_number(const struct request *request, int index)
{
    return request->count > index ? request->arguments[index].number : 0;
}
