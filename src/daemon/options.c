#include "options.h"

#include "base/log.h"
#include "base/number.h"
#include "net/address.h"
#include "net/listen.h"
#include "protocol/service.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

enum { DEFAULT_LOG_FILE_SIZE = 10 << 20 };

enum kind {
    FLAG_SWITCH,
    FLAG_TALLY,
    FLAG_STRING,
    FLAG_STRINGS,
    FLAG_ADDRESSES,
    FLAG_NUMBER,
    FLAG_SIZE,
    FLAG_MILLISECONDS,
    FLAG_NEVER,
    FLAG_IGNORED,
    FLAG_VERSION,
    FLAG_HELP,
};

struct flag {
    char letter; /* 0 if it only has a long form */
    const char *name;
    const char *value; /* what the help calls it; NULL if it takes none */
    enum kind kind;
    size_t field;
    uint64_t min, max;
    const char *help;
};

#define FIELD(name) offsetof(struct options, name)

/* clang-format off */
static const struct flag flags[] = {
    {'l', "listen", "ADDR", FLAG_STRINGS, FIELD(listen), 0, 0,
     "listen on an IP address, a host name or unix:PATH; repeatable (127.0.0.1)"},
    {'p', "port", "PORT", FLAG_NUMBER, FIELD(port), 0, UINT16_MAX,
     "listen on this port (11300)"},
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
    {'b', "binlog", "DIR", FLAG_STRING, FIELD(log_directory), 0, 0,
     "keep jobs on disk, in this directory"},
    {'f', "sync-interval", "MS", FLAG_MILLISECONDS, FIELD(sync_interval), 0, UINT32_MAX,
     "sync within this many milliseconds; 0 is before each reply (0)"},
    {'F', "no-sync", NULL, FLAG_NEVER, FIELD(sync_interval), 0, 0,
     "never sync"},
    {'s', "binlog-size", "SIZE", FLAG_SIZE, FIELD(log_file_size), 0, (uint64_t)2 << 30,
     "the size of each log file (10M)"},
    {0, "salvage", NULL, FLAG_SWITCH, FIELD(salvage), 0, 0,
     "start from a damaged log, keeping every intact record"},
    {0, "no-spin", NULL, FLAG_SWITCH, FIELD(no_spin), 0, 0,
     "never poll before sleeping: less CPU, slower for a lone client"},
    {'V', "verbose", NULL, FLAG_TALLY, FIELD(verbosity), 0, 0,
     "log each connection"},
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
        snprintf(form, sizeof form, "%s %s", flag->name, flag->value ? flag->value : "");
        if (flag->letter)
            printf("  -%c, --%-22s%s\n", flag->letter, form, flag->help);
        else
            printf("      --%-22s%s\n", form, flag->help);
    }
    printf("\nA SIZE is in bytes, or ends in K, M or G. See beanstalkd(1) for more.\n");
}

static enum options_outcome refuse(const struct flag *flag, const char *value, const char *why)
{
    if (flag->letter)
        log_line("-%c (--%s): '%s' %s", flag->letter, flag->name, value, why);
    else
        log_line("--%s: '%s' %s", flag->name, value, why);
    return OPTIONS_WRONG;
}

static enum options_outcome set_number(const struct flag *flag, const char *value, uint64_t *number)
{
    bool is_size = flag->kind == FLAG_SIZE;
    if (!(is_size ? number_parse_size : number_parse)(text_of(value), flag->max, number) ||
        *number < flag->min) {
        char why[128];
        snprintf(why, sizeof why, "is not a %s from %" PRIu64 " to %" PRIu64 "%s",
                 is_size ? "size" : "number", flag->min, flag->max,
                 is_size ? " bytes (K, M and G work)" : "");
        return refuse(flag, value, why);
    }
    if (flag->kind == FLAG_MILLISECONDS)
        *number *= MILLISECOND;
    return OPTIONS_RUN;
}

static bool is_tcp_address(const char *value)
{
    char host[ADDRESS_TEXT_SIZE];
    unsigned port;
    return address_split(value, host, &port) && !listen_is_unix(value);
}

static enum options_outcome apply(const struct flag *flag, const char *value, void *field)
{
    struct string_list *list = field;

    if (flag->value && *value == '\0')
        return refuse(flag, value, "is empty");
    switch (flag->kind) {
    case FLAG_SWITCH:
        *(bool *)field = true;
        break;
    case FLAG_TALLY:
        ++*(int *)field;
        break;
    case FLAG_STRING:
        *(const char **)field = value;
        break;
    case FLAG_STRINGS:
    case FLAG_ADDRESSES:
        if (flag->kind == FLAG_ADDRESSES && !is_tcp_address(value))
            return refuse(flag, value, "is not ADDR:PORT, such as 0.0.0.0:11301 or [::]:11301");
        if (list->count == OPTIONS_MAX_REPEATS)
            return refuse(flag, value, "is one too many");
        list->items[list->count++] = value;
        break;
    case FLAG_NUMBER:
    case FLAG_SIZE:
    case FLAG_MILLISECONDS:
        return set_number(flag, value, field);
    case FLAG_NEVER:
        *(nanos *)field = NEVER;
        break;
    case FLAG_IGNORED:
        break;
    case FLAG_VERSION:
        printf("beanstalkd %s\noptional parts: %s\n", BUILD_VERSION,
               *BUILD_FEATURES ? BUILD_FEATURES : "none");
        return OPTIONS_DONE;
    case FLAG_HELP:
        print_help();
        return OPTIONS_DONE;
    }
    return OPTIONS_RUN;
}

static enum options_outcome read_flags(struct options *options, int argc, char **argv)
{
    struct option long_forms[FLAG_COUNT + 1] = {0};
    char letters[2 * FLAG_COUNT + 1] = "", *letter = letters;

    for (int i = 0; i < FLAG_COUNT; i++) {
        long_forms[i] =
            (struct option){flags[i].name, flags[i].value != NULL, NULL, code_of(&flags[i])};
        if (flags[i].letter)
            *letter++ = flags[i].letter;
        if (flags[i].letter && flags[i].value)
            *letter++ = ':';
    }

    for (int code; (code = getopt_long(argc, argv, letters, long_forms, NULL)) != -1;) {
        enum options_outcome outcome = OPTIONS_WRONG; /* getopt_long has said why */
        for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
            if (code_of(flag) == code)
                outcome = apply(flag, optarg, (char *)options + flag->field);
        }
        if (outcome != OPTIONS_RUN)
            return outcome;
    }
    return OPTIONS_RUN;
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
    return NULL;
}

enum options_outcome options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){
        .port = OPTIONS_NO_PORT,
        .max_job_size = SERVICE_DEFAULT_MAX_JOB_SIZE,
        .log_file_size = DEFAULT_LOG_FILE_SIZE,
    };

    enum options_outcome outcome = read_flags(options, argc, argv);
    if (outcome == OPTIONS_RUN && optind < argc) {
        log_line("unexpected argument '%s'", argv[optind]);
        outcome = OPTIONS_WRONG;
    } else if (outcome == OPTIONS_RUN && find_conflict(options)) {
        log_line("%s", find_conflict(options));
        outcome = OPTIONS_WRONG;
    }
    if (outcome == OPTIONS_WRONG)
        log_line("see beanstalkd --help");
    return outcome;
}
