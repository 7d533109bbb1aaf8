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
    COMMAND_CHECK_POLICY,
    COMMAND_SET_POLICIES,
    COMMAND_CHECK_POLICIES,
    COMMAND_LIST_POLICIES,
    COMMAND_DESCRIBE_JOB,
    COMMAND_ANNOTATE_JOB,
    COMMAND_FIND_JOBS,
    COMMAND_RETRY_JOB,
    COMMAND_RETRY_JOBS,
    COMMAND_RESERVE_BATCH,
    COMMAND_DELETE_BATCH,
    COMMAND_RESERVE_MODE,
    COMMAND_LIST_LANES,
    COMMAND_STATS_GROUP,
    COMMAND_LIST_GROUPS,
    COMMAND_IMPORT_JOB,
    COMMAND_SCAN_KEYS,
    COMMAND_IMPORT_KEY,
    COMMAND_LIST_SERVERS,
    COMMAND_HANDOVER,
    COMMAND_COUNT,
};

enum argument_type {
    ARGUMENT_NONE,
    ARGUMENT_U32,
    ARGUMENT_U64,
    ARGUMENT_BOUND,     /* a count, which may have a sign or a fraction; negative is no bound */
    ARGUMENT_BODY_SIZE, /* of the body that follows the line */
    ARGUMENT_SECONDS,
    ARGUMENT_TIMEOUT, /* seconds; a negative or huge number means never */
    ARGUMENT_LAST_NUMBER =
        ARGUMENT_TIMEOUT, /* the types up to here take any whole number below 2^32 */
    ARGUMENT_PAGE_SIZE,   /* 1 to COMMAND_MAX_PAGE */
    ARGUMENT_TUBE,        /* or a key or a group, which are spelled the same */
    ARGUMENT_TUBES,       /* a tube or a pattern */
    ARGUMENT_WEIGHT,
    ARGUMENT_STATE,
    ARGUMENT_WORD,
    ARGUMENT_TAIL, /* all the remaining words, which the handler reads */
};

enum command_flag {
    COMMAND_ON_USED_TUBE = 1 << 0,
    COMMAND_ON_WATCHED_TUBES = 1 << 1,
    COMMAND_CHOOSES_TUBES = 1 << 2, /* so its refusal ends the connection */
    COMMAND_ADDS_JOB = 1 << 3,      /* its body arrives in a new job */
    COMMAND_HOLDS_JOBS = 1 << 4,    /* so it needs a connection, and HTTP refuses it */
    COMMAND_AUDITED = 1 << 5,       /* logged, with its sender and its outcome */
    COMMAND_SECRET = 1 << 6,        /* its arguments are never logged */
    COMMAND_PADDED = 1 << 7,        /* any spaces may surround its arguments, as in beanstalkd */
};

enum {
    COMMAND_MAX_ARGUMENTS = 5,
    COMMAND_MAX_PAGE = 1000,
    COMMAND_MAX_NEEDLE = 4096,
    /* With the CRLF. */
    COMMAND_MAX_STANDARD_LINE = 224,
    COMMAND_MAX_LINE = 1024,
    /* The most that a command's own `max_line` may be: a verb and a page of ids. */
    COMMAND_MAX_LONG_LINE = 32 + 21 * COMMAND_MAX_PAGE,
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

    unsigned flags;    /* enum command_flag */
    uint32_t max_line; /* if not the usual one */
    uint32_t max_text; /* the most bytes that its body may have, besides any job's */
    /* Makes a line with a bad tail malformed, before any body is waited for. May be NULL. */
    bool (*accepts_tail)(struct text tail);
};

extern const struct command commands[COMMAND_COUNT];

/* NULL if there is no such verb. */
const struct command *command_find(struct text name);

static inline bool command_is_standard(const struct command *command)
{
    return command < &commands[COMMAND_FIRST_ADDITION];
}

static inline bool command_has_body(const struct command *command)
{
    return command->flags & COMMAND_ADDS_JOB || command->max_text > 0;
}

/* The longest line that it can have, with the CRLF. NULL stands for an unknown verb. */
static inline size_t command_max_line(const struct command *command)
{
    if (command && command->max_line)
        return command->max_line;
    return command && !command_is_standard(command) ? COMMAND_MAX_LINE : COMMAND_MAX_STANDARD_LINE;
}
