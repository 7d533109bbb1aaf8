/* Parses the command line, and holds what it says. */
#pragma once

#include "base/clock.h"
#include "net/listen.h"
#include "net/tls.h"

#include <stdbool.h>

enum { OPTIONS_MAX_REPEATS = 256 };

struct string_list {
    const char *items[OPTIONS_MAX_REPEATS];
    int count;
};

/* The strings are borrowed from argv; NULL means not given. */
struct options {
    struct string_list hosts;       /* of -l, where a later one may replace an earlier */
    struct string_list added_hosts; /* of --listen */
    const char *port;               /* unchecked, since only a TCP address needs it */
    struct socket_permissions socket_permissions;
    const char *http_address;
    bool http_tls;
    struct string_list http_hosts;
    const char *user;

    struct string_list tls_listen;
    struct tls_files tls;
    struct string_list allow, trust;
    const char *token_file;

    const char *policy_file;

    uint64_t max_job_size;
    uint64_t max_memory;      /* 0 if not given */
    uint64_t max_connections; /* 0 if not given */

    const char *log_directory;
    nanos sync_interval; /* 0 for before each reply, or NEVER */
    uint64_t log_file_size;
    bool salvage;

    const char *postgres; /* may hold a password */
    const char *queue, *peer_address;

    bool only_checks;
    bool no_spin;
    int verbosity;
};

enum options_outcome {
    OPTIONS_RUN,
    OPTIONS_DONE,  /* the help or the version has been printed */
    OPTIONS_WRONG, /* the cause has been logged */
};

enum options_outcome options_parse(struct options *options, int argc, char **argv);
