/* One table of flags drives the parser and the help.
 *
 * A command line that beanstalkd 1.12 starts with must start here too, or an upgraded service would
 * stay down. So only the last value of a repeated flag is checked, and 1.12's own numbers are
 * capped with a warning where the newer flags refuse. */
#include "options.h"

#include "base/log.h"
#include "base/name.h"
#include "base/number.h"
#include "flag_value.h"
#include "net/address.h"
#include "postgres/cluster.h"
#include "protocol/service.h"

#include <getopt.h>
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_LOG_FILE_SIZE = 10 << 20 };

enum kind {
    FLAG_SWITCH,
    FLAG_COUNTER,
    FLAG_STRING,
    FLAG_SECRET, /* a string that is never logged */
    FLAG_DIRECTORY,
    FLAG_STRINGS,
    FLAG_ADDRESSES,
    FLAG_NUMBER,
    FLAG_SIZE,
    FLAG_MILLISECONDS,
    FLAG_MODE,
    FLAG_GROUP,
    FLAG_NEVER,
    FLAG_IGNORED,
    FLAG_VERSION,
    FLAG_HELP,
};

struct flag {
    char letter;       /* 0 if it only has a long form */
    const char *name;  /* NULL if it only has a letter */
    const char *value; /* what the help calls it; NULL if it takes none */
    enum kind kind;
    size_t field;
    uint64_t min, max;
    const char *help;
};

#define FIELD(name) offsetof(struct options, name)

/* clang-format off */
static const struct flag flags[] = {
    {'l', NULL, "ADDR", FLAG_STRINGS, FIELD(hosts), 0, 0,
     "listen on an IP address, a host name or unix:PATH (127.0.0.1)"},
    {0, "listen", "ADDR", FLAG_STRINGS, FIELD(added_hosts), 0, 0,
     "the same, but repeatable: each adds an address"},
    {'p', "port", "PORT", FLAG_STRING, FIELD(port), 0, 0,
     "listen on this port (11300)"},
    {0, "socket-mode", "MODE", FLAG_MODE, FIELD(socket_permissions.mode), 1, 0777,
     "give Unix sockets this mode (660 with a group, or else by the umask)"},
    {0, "socket-group", "GROUP", FLAG_GROUP, FIELD(socket_permissions.group), 0, 0,
     "give Unix sockets this group"},
    {0, "http", "ADDR:PORT", FLAG_STRING, FIELD(http_address), 0, 0,
     "serve the dashboard, metrics and health checks"},
    {0, "http-tls", NULL, FLAG_SWITCH, FIELD(http_tls), 0, 0,
     "serve those over TLS, with --tls-cert"},
    {0, "http-host", "NAME", FLAG_STRINGS, FIELD(http_hosts), 0, 0,
     "a further name by which HTTP clients reach this server; repeatable"},
    {0, "tls-listen", "ADDR:PORT", FLAG_ADDRESSES, FIELD(tls_listen), 0, 0,
     "listen for TLS; repeatable; without -l or -p, for nothing else"},
    {0, "tls-cert", "FILE", FLAG_STRING, FIELD(tls.certificate), 0, 0,
     "the server's certificate and its chain, in PEM"},
    {0, "tls-key", "FILE", FLAG_STRING, FIELD(tls.key), 0, 0,
     "its private key, in PEM"},
    {0, "tls-client-ca", "FILE", FLAG_STRING, FIELD(tls.client_ca), 0, 0,
     "require client certificates from these authorities"},
    {0, "allow", "CIDR", FLAG_STRINGS, FIELD(allow), 0, 0,
     "accept TCP connections only from here; repeatable (anywhere)"},
    {0, "token-file", "FILE", FLAG_STRING, FIELD(token_file), 0, 0,
     "require a token; each line is observer, client or admin, then a token"},
    {0, "trust", "CIDR=ROLE", FLAG_STRINGS, FIELD(trust), 0, 0,
     "give these addresses, or unix, a role without a token; repeatable"},
    {'u', "user", "USER", FLAG_STRING, FIELD(user), 0, 0,
     "become this user once the sockets are open"},
    {'z', "max-job-size", "SIZE", FLAG_SIZE, FIELD(max_job_size), 0, JOB_MAX_SIZE,
     "refuse bigger jobs; at most 1G (65535)"},
    {0, "max-memory", "SIZE", FLAG_SIZE, FIELD(max_memory), 64 << 10, SIZE_MAX,
     "refuse new jobs beyond this much memory (75% of what there is)"},
    {0, "max-connections", "N", FLAG_NUMBER, FIELD(max_connections), 1, INT32_MAX,
     "refuse further connections (what the descriptor limit allows)"},
    {0, "policy-file", "FILE", FLAG_STRING, FIELD(policy_file), 0, 0,
     "apply these policies at the start and on SIGHUP"},
    {'b', "binlog", "DIR", FLAG_DIRECTORY, FIELD(log_directory), 0, 0,
     "keep jobs on disk, in this directory"},
    {'f', "sync-interval", "MS", FLAG_MILLISECONDS, FIELD(sync_interval), 0, UINT32_MAX,
     "sync within this many milliseconds; 0 is before each reply (0)"},
    {'F', "no-sync", NULL, FLAG_NEVER, FIELD(sync_interval), 0, 0,
     "never sync"},
    {'s', "binlog-size", "SIZE", FLAG_SIZE, FIELD(log_file_size), 0, (uint64_t)2 << 30,
     "the size of each log file (10M)"},
    {0, "salvage", NULL, FLAG_SWITCH, FIELD(salvage), 0, 0,
     "start from a damaged log, keeping every intact record"},
    {0, "postgres", "URL", FLAG_SECRET, FIELD(postgres), 0, 0,
     "keep jobs in PostgreSQL, and share them with other servers there"},
    {0, "queue", "NAME", FLAG_STRING, FIELD(queue), 0, 0,
     "which of that database's queues to serve (default)"},
    {0, "peer-listen", "ADDR:PORT", FLAG_STRING, FIELD(peer_address), 0, 0,
     "where the other servers reach this one (the route to the database)"},
    {0, "no-spin", NULL, FLAG_SWITCH, FIELD(no_spin), 0, 0,
     "never poll before sleeping: less CPU, slower for a lone client"},
    {'V', "verbose", NULL, FLAG_COUNTER, FIELD(verbosity), 0, 0,
     "log each connection; twice, each command and reply too"},
    {0, "check", NULL, FLAG_SWITCH, FIELD(only_checks), 0, 0,
     "check the flags and the files that SIGHUP reads, and exit"},
    {'c', "compact", NULL, FLAG_IGNORED, 0, 0, 0, "accepted and ignored"},
    {'n', "no-compact", NULL, FLAG_IGNORED, 0, 0, 0, "accepted and ignored"},
    {'v', "version", NULL, FLAG_VERSION, 0, 0, 0, "show the version and the optional parts"},
    {'h', "help", NULL, FLAG_HELP, 0, 0, 0, "show this help"},
};
/* clang-format on */

enum { FLAG_COUNT = sizeof flags / sizeof *flags, FIRST_LONG_CODE = 256 };

static int code_of(const struct flag *flag)
{
    return flag->letter ? flag->letter : FIRST_LONG_CODE + (int)(flag - flags);
}

static void print_help(void)
{
    printf("Usage: beanstalkd [OPTIONS]\n\nA work queue. Defaults are in parentheses.\n\n");
    for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        char form[64];
        snprintf(form, sizeof form, "%s %s", flag->name ? flag->name : "",
                 flag->value ? flag->value : "");
        if (!flag->name)
            printf("  -%c%-26s%s\n", flag->letter, form, flag->help);
        else if (flag->letter)
            printf("  -%c, --%-22s%s\n", flag->letter, form, flag->help);
        else
            printf("      --%-22s%s\n", form, flag->help);
    }
    printf("\nA SIZE is in bytes, or ends in K, M or G. See beanstalkd(1) for more.\n");
}

static enum options_outcome refuse(const struct flag *flag, const char *value, const char *why)
{
    if (flag->kind == FLAG_SECRET)
        log_line("--%s: its value %s", flag->name, why);
    else if (flag->letter)
        log_line("-%c: '%s' %s", flag->letter, value, why);
    else
        log_line("--%s: '%s' %s", flag->name, value, why);
    return OPTIONS_WRONG;
}

/* What a number of 1.12's counts as when it is out of range. */
static uint64_t cap(const struct flag *flag, bool is_negative)
{
    if (flag->letter == 's')
        return DEFAULT_LOG_FILE_SIZE; /* the largest could fill the disk */
    return flag->letter == 'f' && is_negative ? 0 : flag->max;
}

static enum options_outcome set_number(const struct flag *flag, const char *value, uint64_t *field)
{
    bool is_size = flag->kind == FLAG_SIZE;
    struct loose_number number;
    bool is_number = flag_value_number(value, is_size, &number);

    if (is_number && !number.is_negative && number.magnitude >= flag->min &&
        number.magnitude <= flag->max) {
        *field = number.magnitude;
    } else if (is_number && flag->letter) {
        *field = cap(flag, number.is_negative);
        log_line("warning: -%c: '%s' is out of range, and counts as %" PRIu64, flag->letter, value,
                 *field);
    } else {
        char why[128];
        snprintf(why, sizeof why, "is not a %s from %" PRIu64 " to %" PRIu64 "%s",
                 is_size ? "size" : "number", flag->min, flag->max,
                 is_size ? " bytes (K, M and G work)" : "");
        return refuse(flag, value, why);
    }
    if (flag->kind == FLAG_MILLISECONDS)
        *field *= MILLISECOND;
    return OPTIONS_RUN;
}

static enum options_outcome set_mode(const struct flag *flag, const char *value, mode_t *field)
{
    char *end;
    unsigned long mode = strtoul(value, &end, 8);

    if (*end || mode < flag->min || mode > flag->max)
        return refuse(flag, value, "is not an octal mode, such as 660");
    *field = (mode_t)mode;
    return OPTIONS_RUN;
}

/* A number need not have a name, as in a container. */
static enum options_outcome set_group(const struct flag *flag, const char *value, gid_t *field)
{
    const struct group *group = getgrnam(value);
    uint64_t id = group ? group->gr_gid : 0;

    if (!group && !number_parse(text_of(value), LISTEN_NO_GROUP - 1, &id))
        return refuse(flag, value, "is not a group");
    *field = (gid_t)id;
    return OPTIONS_RUN;
}

static bool is_tcp_address(const char *value)
{
    char host[ADDRESS_TEXT_SIZE];
    unsigned port;
    return address_split(value, host, &port) && !listen_is_unix(value);
}

static enum options_outcome append(const struct flag *flag, const char *value,
                                   struct string_list *list)
{
    if (flag->kind == FLAG_ADDRESSES && !is_tcp_address(value))
        return refuse(flag, value, "is not ADDR:PORT, such as 0.0.0.0:11301 or [::]:11301");
    if (list->count == OPTIONS_MAX_REPEATS)
        return refuse(flag, value, "is one too many");
    list->items[list->count++] = value;
    return OPTIONS_RUN;
}

static enum options_outcome set_value(const struct flag *flag, char *given, void *field)
{
    /* A directory that is there may hold jobs, however it came by its name. */
    if (flag->kind == FLAG_DIRECTORY && access(given, F_OK) == 0) {
        if (*given == ' ')
            log_line("warning: -%c: using '%s', which starts with a space, since it exists",
                     flag->letter, given);
        *(const char **)field = given;
        return OPTIONS_RUN;
    }

    /* getopt_long takes the "=" off "--binlog=DIR", but not off "-b=DIR". */
    const char *value = flag_value_trim(given + (flag->letter && *given == '='));
    /* An empty -l or -p does no harm where systemd passes the sockets. */
    if (*value == '\0' && flag->letter != 'l' && flag->letter != 'p')
        return refuse(flag, value, "is empty");
    if (*given == ' ' && flag_value_holds_flags(value))
        return refuse(flag, value, "holds more flags: give each as an argument of its own");
    if (flag->kind == FLAG_DIRECTORY && flag_value_is_unexpanded(value))
        return refuse(flag, value, "does not look like a directory: give its full path");

    switch (flag->kind) {
    case FLAG_STRINGS:
    case FLAG_ADDRESSES:
        return append(flag, value, field);
    case FLAG_NUMBER:
    case FLAG_SIZE:
    case FLAG_MILLISECONDS:
        return set_number(flag, value, field);
    case FLAG_MODE:
        return set_mode(flag, value, field);
    case FLAG_GROUP:
        return set_group(flag, value, field);
    default:
        *(const char **)field = value;
        return OPTIONS_RUN;
    }
}

/* `value` is NULL for a flag that takes none. */
static enum options_outcome apply(struct options *options, const struct flag *flag, char *value)
{
    void *field = (char *)options + flag->field;

    switch (flag->kind) {
    case FLAG_SWITCH:
        *(bool *)field = true;
        return OPTIONS_RUN;
    case FLAG_COUNTER:
        ++*(int *)field;
        return OPTIONS_RUN;
    case FLAG_NEVER:
        *(nanos *)field = NEVER;
        return OPTIONS_RUN;
    case FLAG_IGNORED:
        return OPTIONS_RUN;
    case FLAG_VERSION:
        printf("beanstalkd %s\noptional parts: %s\n", BUILD_VERSION,
               *BUILD_FEATURES ? BUILD_FEATURES : "none");
        return OPTIONS_DONE;
    case FLAG_HELP:
        print_help();
        return OPTIONS_DONE;
    default:
        return set_value(flag, value, field);
    }
}

/* The table, in the form that getopt_long takes. */
struct grammar {
    struct option long_forms[FLAG_COUNT + 1];
    char letters[2 * FLAG_COUNT + 2];
};

static void write_grammar(struct grammar *grammar)
{
    struct option *long_form = grammar->long_forms;
    char *letter = grammar->letters;

    *letter++ = ':'; /* keeps getopt_long quiet */
    for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        if (flag->name)
            *long_form++ = (struct option){flag->name, flag->value != NULL, NULL, code_of(flag)};
        if (flag->letter)
            *letter++ = flag->letter;
        if (flag->letter && flag->value)
            *letter++ = ':';
    }
}

/* The index in `flags`, or -1. */
static int find_flag(int code)
{
    for (int i = 0; i < FLAG_COUNT; i++) {
        if (code_of(&flags[i]) == code)
            return i;
    }
    return -1;
}

/* How much of an argument may be shown. What follows an = or a : can be a password. */
static int shown_length(const char *argument)
{
    return (int)strcspn(argument, "=:");
}

/* Says what getopt_long would, whose own message repeats the flag's value. */
static enum options_outcome refuse_flag(int code, const char *argument)
{
    const char *why = code == ':' ? "needs a value" : "is not a flag of this server";

    if (optopt && find_flag(optopt) < 0)
        log_line("-%c %s", optopt, why);
    else if (optopt && code != ':')
        log_line("%.*s takes no value", shown_length(argument), argument);
    else
        log_line("%.*s %s", shown_length(argument), argument, why);
    return OPTIONS_WRONG;
}

static enum options_outcome read_flags(struct options *options, int argc, char **argv)
{
    struct grammar grammar = {0};
    char *last_values[FLAG_COUNT] = {0};
    enum options_outcome outcome = OPTIONS_RUN;
    int code;

    write_grammar(&grammar);
    while (outcome == OPTIONS_RUN &&
           (code = getopt_long(argc, argv, grammar.letters, grammar.long_forms, NULL)) != -1) {
        int index = find_flag(code);
        if (index < 0)
            return refuse_flag(code, argv[min(optind, argc) - 1]); /* musl can count past argc */
        const struct flag *flag = &flags[index];

        if (flag->kind == FLAG_NEVER)
            last_values[find_flag('f')] = NULL;
        if (flag->value && flag->kind != FLAG_STRINGS && flag->kind != FLAG_ADDRESSES)
            last_values[index] = optarg;
        else
            outcome = apply(options, flag, optarg);
    }
    for (int i = 0; i < FLAG_COUNT && outcome == OPTIONS_RUN; i++) {
        if (last_values[i])
            outcome = apply(options, &flags[i], last_values[i]);
    }
    return outcome;
}

static const char *find_failover_conflict(const struct options *options)
{
    if (!options->postgres)
        return options->queue || options->peer_address
                   ? "--queue and --peer-listen need --postgres URL"
                   : NULL;
    if (options->queue && !name_is_valid(text_of(options->queue)))
        return "--queue: a queue's name is " NAME_RULE;
    if (options->peer_address && !is_tcp_address(options->peer_address))
        return "--peer-listen needs ADDR:PORT, such as 10.0.0.5:11310";
    if (options->max_job_size > CLUSTER_MAX_JOB_SIZE)
        return "with --postgres, -z is at most 256M";
    return NULL;
}

/* What is wrong with these flags together, or NULL. */
static const char *find_conflict(const struct options *options)
{
    if (options->salvage && !options->log_directory)
        return "--salvage needs -b DIR";
    if (options->http_tls && !options->http_address)
        return "--http-tls needs --http ADDR:PORT";
    if (options->http_hosts.count > 0 && !options->http_address)
        return "--http-host needs --http ADDR:PORT";
    if (options->tls_listen.count > 0 && !options->tls.certificate)
        return "--tls-listen needs --tls-cert and --tls-key";
    if (options->http_tls && !options->tls.certificate)
        return "--http-tls needs --tls-cert and --tls-key";
    if (!options->tls.certificate != !options->tls.key)
        return "--tls-cert and --tls-key need each other";
    if (options->tls.client_ca && !options->tls.certificate)
        return "--tls-client-ca needs --tls-cert and --tls-key";
    return find_failover_conflict(options);
}

enum options_outcome options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){
        .socket_permissions.group = LISTEN_NO_GROUP,
        .max_job_size = SERVICE_DEFAULT_MAX_JOB_SIZE,
        .log_file_size = DEFAULT_LOG_FILE_SIZE,
    };

    enum options_outcome outcome = read_flags(options, argc, argv);
    if (outcome == OPTIONS_RUN && optind < argc) {
        /* It could be the part of a connection string that has the password. */
        if (options->postgres)
            log_line("unexpected argument: if --postgres has spaces in its value, quote it");
        else
            log_line("unexpected argument '%.*s'", shown_length(argv[optind]), argv[optind]);
        outcome = OPTIONS_WRONG;
    } else if (outcome == OPTIONS_RUN && find_conflict(options)) {
        log_line("%s", find_conflict(options));
        outcome = OPTIONS_WRONG;
    }
    if (outcome == OPTIONS_WRONG)
        log_line("see beanstalkd --help");
    return outcome;
}
