/* The command table: each verb with its arguments, handler, permission and help. */
#pragma once

#include "base/text.h"

#include <stdint.h>

struct buffer;
struct request;
struct session;

/* Each may do all that the ones before it may. */
enum role { ROLE_NONE, ROLE_OBSERVER, ROLE_CLIENT, ROLE_ADMIN };

const char *role_name(enum role role);

/* The busiest come first, since the table is searched in order. */
enum command_id {
    COMMAND_PUT,
    COMMAND_DELETE,
    COMMAND_RESERVE,
    COMMAND_RESERVE_WITH_TIMEOUT,
    COMMAND_USE,
    COMMAND_WATCH,
    COMMAND_STATS_JOB,
    COMMAND_LIST_TUBES_WATCHED,
    COMMAND_PEEK,
    COMMAND_RELEASE,
    COMMAND_TOUCH,
    COMMAND_BURY,
    COMMAND_IGNORE,
    COMMAND_RESERVE_JOB,
    COMMAND_PEEK_READY,
    COMMAND_PEEK_DELAYED,
    COMMAND_PEEK_BURIED,
    COMMAND_KICK,
    COMMAND_KICK_JOB,
    COMMAND_PAUSE_TUBE,
    COMMAND_STATS,
    COMMAND_STATS_TUBE,
    COMMAND_LIST_TUBES,
    COMMAND_LIST_TUBE_USED,
    COMMAND_QUIT,

    COMMAND_FIRST_ADDITION,
    COMMAND_HELP = COMMAND_FIRST_ADDITION,
    COMMAND_AUTH,
    COMMAND_LIST_JOBS,
    COMMAND_SCAN_JOBS,
    COMMAND_LIST_CONNECTIONS,
    COMMAND_CLOSE_CONNECTION,
    COMMAND_FLUSH_TUBE,
    COMMAND_KICK_TUBE,
    COMMAND_MOVE_JOB,
    COMMAND_MOVE_JOBS,
    COMMAND_DRAIN,
    COMMAND_UNDRAIN,
    COMMAND_SET_POLICY,
    COMMAND_STATS_POLICY,
    COMMAND_COUNT,
};

enum argument_type {
    ARGUMENT_NONE,
    ARGUMENT_U32,
    ARGUMENT_U64,
    ARGUMENT_PAGE_SIZE, /* 1 to COMMAND_MAX_PAGE */
    ARGUMENT_SECONDS,
    ARGUMENT_TIMEOUT, /* seconds, or a whole number so large that it means never */
    ARGUMENT_TUBE,
    ARGUMENT_STATE,
    ARGUMENT_KEY, /* idp:<key>[:<seconds>] */
    ARGUMENT_WORD,
};

enum {
    COMMAND_MAX_ARGUMENTS = 5,
    COMMAND_MAX_PAGE = 1000,
    /* With the CRLF. */
    COMMAND_MAX_STANDARD_LINE = 224,
    COMMAND_MAX_LINE = 1024,
};

struct parameter {
    enum argument_type type;
    bool is_optional;
    const char *label;
};

struct command {
    struct text name;
    void (*run)(struct session *session, const struct request *request);
    enum role role; /* the least that may run it */
    struct parameter parameters[COMMAND_MAX_ARGUMENTS];
    const char *summary;
};

extern const struct command commands[COMMAND_COUNT];

/* NULL if there is no such verb. */
const struct command *command_find(struct text name);
