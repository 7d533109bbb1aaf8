/* The command line. */
#pragma once

#include "../client/endpoint.h"

enum option_id {
    OPTION_PRI,
    OPTION_DELAY,
    OPTION_TTR,
    OPTION_KEY,
    OPTION_CONCURRENCY_KEY,
    OPTION_GROUP,
    OPTION_AFTER,
    OPTION_LINES,
    OPTION_NULL,
    OPTION_BODY,
    OPTION_COUNT,
    OPTION_JOB,
    OPTION_MATCH,
    OPTION_LANES,
    OPTION_FILE,
    OPTION_MERGE,
    OPTION_DRY_RUN,
    OPTION_YES,
    OPTION_PRINT_IDS,
    OPTION_INTERVAL,
    OPTION_PARALLEL,
    OPTION_UNTIL_EMPTY,
    OPTION_RETRY_DELAY,
    OPTION_TIME_LIMIT,
    OPTION_KILL_AFTER,
    OPTION_JSON,
    /* Every command takes these. */
    OPTION_SERVER,
    OPTION_TIMEOUT,
    OPTION_TOKEN_FILE,
    OPTION_TLS,
    OPTION_TLS_CA,
    OPTION_TLS_CERT,
    OPTION_TLS_KEY,
    OPTION_TLS_INSECURE,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_TOTAL,
};

/* Sets of options. */
#define TAKES(name) (UINT64_C(1) << OPTION_##name)
#define COMMON_OPTIONS (TAKES(TOTAL) - TAKES(SERVER))

struct options {
    const char *values[OPTION_TOTAL]; /* NULL if not given; empty for one that takes no value */
    char **after_dashes;              /* the operands that followed a `--`, or NULL */
};

/* Returns the operands, which it gathers in `argv`, ending with NULL. Like the rest of these, it
 * ends the program on a usage error. */
char **options_parse(struct options *options, int argc, char **argv);

/* Refuses any option that is not in the set. */
void options_allow(const struct options *options, uint64_t set, const char *command);

void options_print_help(uint64_t set);

uint64_t option_number(const struct options *options, enum option_id id, uint64_t min, uint64_t max,
                       uint64_t otherwise);
nanos option_duration(const struct options *options, enum option_id id, nanos otherwise);
/* --time-limit, or NEVER if it is 0 or not given. */
nanos option_time_limit(const struct options *options);
/* --count, where "all" is UINT64_MAX. */
uint64_t option_count(const struct options *options, uint64_t otherwise);

/* The server that the options and the environment name. */
void options_fill_endpoint(const struct options *options, struct endpoint *endpoint);
