/* The table of options, and their parsing and help. */
#include "options.h"

#include "../util/fail.h"
#include "../util/value.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const struct spec {
    const char *name;
    char letter;
    const char *value, *help;
} specs[OPTION_TOTAL] = {
    [OPTION_PRI] = {"--pri", 'p', "N", "the priority; 0 goes first (1024)"},
    [OPTION_DELAY] = {"--delay", 'd', "DURATION", "wait this long before becoming ready"},
    [OPTION_TTR] = {"--ttr", 't', "DURATION", "how long a worker may hold the job (60s)"},
    [OPTION_KEY] = {"--key", 'k', "KEY[:DURATION]", "add nothing if a job has this key"},
    [OPTION_CONCURRENCY_KEY] = {"--concurrency-key", 0, "KEY[:N]",
                                "run at most N jobs with this key at once (1)"},
    [OPTION_GROUP] = {"--group", 0, "GROUP", "make the job a member of this group"},
    [OPTION_AFTER] = {"--after", 0, "GROUP", "hold the job until this group has no jobs"},
    [OPTION_LINES] = {"--lines", 'l', NULL, "make a job of each line of standard input"},
    [OPTION_NULL] = {"--null", '0', NULL, "like --lines, for input separated by NUL bytes"},
    [OPTION_BODY] = {"--body", 'b', NULL, "write only the body, exactly"},
    [OPTION_COUNT] = {"--count", 'n', "N|all", "stop after this many"},
    [OPTION_JOB] = {"--job", 0, NULL, "name jobs by id"},
    [OPTION_MATCH] = {"--match", 'm', "TEXT", "only jobs whose body contains this text"},
    [OPTION_LANES] = {"--lanes", 0, NULL, "include the jobs in the tube's lanes"},
    [OPTION_FILE] = {"--file", 'f', "FILE", "replace all policies with those in this file"},
    [OPTION_MERGE] = {"--merge", 0, NULL, "keep the keys that the file does not set"},
    [OPTION_DRY_RUN] = {"--dry-run", 0, NULL, "show what would change, and change nothing"},
    [OPTION_YES] = {"--yes", 'y', NULL, "delete or apply without asking"},
    [OPTION_PRINT_IDS] = {"--print-ids", 0, NULL, "print the old id of each job that went in"},
    [OPTION_INTERVAL] = {"--interval", 'i', "DURATION", "time between updates (1s)"},
    [OPTION_PARALLEL] = {"--parallel", 'j', "N", "run this many jobs at once (1)"},
    [OPTION_UNTIL_EMPTY] = {"--until-empty", 0, NULL, "stop once no job is ready"},
    [OPTION_RETRY_DELAY] = {"--retry-delay", 0, "DURATION",
                            "delay a job that failed (backoff, or 10s)"},
    [OPTION_TIME_LIMIT] = {"--time-limit", 0, "DURATION", "give up after this long"},
    [OPTION_KILL_AFTER] = {"--kill-after", 0, "DURATION", "time between SIGTERM and SIGKILL (5s)"},
    [OPTION_JSON] = {"--json", 0, NULL, "write JSON"},
    [OPTION_SERVER] = {"--server", 's', "ADDRESS", "HOST:PORT, tls:HOST:PORT or unix:PATH"},
    [OPTION_TIMEOUT] = {"--timeout", 0, "DURATION", "give up on a silent server (30s; 0 never)"},
    [OPTION_TOKEN_FILE] = {"--token-file", 0, "FILE", "sign in with the token in this file"},
    [OPTION_TLS] = {"--tls", 0, NULL, "use TLS, and verify the server"},
    [OPTION_TLS_CA] = {"--tls-ca", 0, "FILE", "trust these authorities, not the system's"},
    [OPTION_TLS_CERT] = {"--tls-cert", 0, "FILE", "present this client certificate"},
    [OPTION_TLS_KEY] = {"--tls-key", 0, "FILE", "the certificate's key, if in a separate file"},
    [OPTION_TLS_INSECURE] = {"--tls-insecure", 0, NULL, "use TLS, but trust any server"},
    [OPTION_HELP] = {"--help", 'h', NULL, "show help"},
    [OPTION_VERSION] = {"--version", 'v', NULL, "show the version"},
};

/* What getopt_long returns, besides letters. */
enum { CODE_OPERAND = 1, CODE_LONG = 256, CODE_TOKEN = CODE_LONG + OPTION_TOTAL };

struct syntax {
    char letters[2 * OPTION_TOTAL + 3];
    struct option words[OPTION_TOTAL + 2];
};

static void describe_syntax(struct syntax *syntax)
{
    char *letters = stpcpy(syntax->letters, "-:");

    for (int id = 0; id < OPTION_TOTAL; id++) {
        const struct spec *spec = &specs[id];
        syntax->words[id] = (struct option){spec->name + 2, !!spec->value, NULL, CODE_LONG + id};
        if (spec->letter)
            letters += sprintf(letters, "%c%s", spec->letter, spec->value ? ":" : "");
    }
    /* Without this, getopt would take --token SECRET for --token-file SECRET, and the error about
     * that file would print the secret. */
    syntax->words[OPTION_TOTAL] = (struct option){"token", optional_argument, NULL, CODE_TOKEN};
}

static int id_of(int code, const char *argument)
{
    for (int id = 0; id < OPTION_TOTAL; id++) {
        if (code == CODE_LONG + id || code == specs[id].letter)
            return id;
    }
    if (code == CODE_TOKEN)
        fail_usage("other users can see arguments: give the token in --token-file or "
                   "$BEANSTALKD_TOKEN");
    if (code == ':')
        fail_usage("%s needs a value", argument);
    if (optopt > 0 && optopt < CODE_LONG)
        fail_usage("unknown option -%c; put -- before operands that start with a dash", optopt);
    fail_usage("unknown option %s: see 'beanstalkctl help'", argument);
}

/* The last value of an option wins. But a repeated filter, file or tag is refused, since ignoring
 * the first would do more than the user meant. */
static void set_option(struct options *options, enum option_id id, const char *value)
{
    bool only_once =
        (TAKES(MATCH) | TAKES(FILE) | TAKES(CONCURRENCY_KEY) | TAKES(GROUP) | TAKES(AFTER)) >> id &
        1;

    if (only_once && options->values[id])
        fail_usage("%s can be given only once", specs[id].name);
    options->values[id] = value;
}

char **options_parse(struct options *options, int argc, char **argv)
{
    struct syntax syntax = {0};
    int count = 0;

    describe_syntax(&syntax);
    for (int code; (code = getopt_long(argc, argv, syntax.letters, syntax.words, NULL)) != -1;) {
        if (code == CODE_OPERAND)
            argv[++count] = optarg;
        else
            set_option(options, id_of(code, argv[optind - 1]), optarg ? optarg : "");
    }
    if (strcmp(argv[optind - 1], "--") == 0)
        options->after_dashes = argv + count + 1;
    while (optind < argc)
        argv[++count] = argv[optind++];
    argv[++count] = NULL;
    return argv + 1;
}

void options_allow(const struct options *options, uint64_t set, const char *command)
{
    for (int id = 0; id < OPTION_TOTAL; id++) {
        if (options->values[id] && !((set | COMMON_OPTIONS) >> id & 1))
            fail_usage("%s does not go with %s", specs[id].name, command);
    }
}

void options_print_help(uint64_t set)
{
    for (int id = 0; id < OPTION_TOTAL; id++) {
        const struct spec *spec = &specs[id];
        char usage[64];
        if (!(set >> id & 1))
            continue;
        snprintf(usage, sizeof usage, "%s %s", spec->name, spec->value ? spec->value : "");
        if (spec->letter)
            printf("  -%c, %-27s%s\n", spec->letter, usage, spec->help);
        else
            printf("      %-27s%s\n", usage, spec->help);
    }
}

uint64_t option_number(const struct options *options, enum option_id id, uint64_t min, uint64_t max,
                       uint64_t otherwise)
{
    const char *value = options->values[id];
    return value ? argument_number(specs[id].name, value, min, max) : otherwise;
}

nanos option_duration(const struct options *options, enum option_id id, nanos otherwise)
{
    const char *value = options->values[id];
    return value ? argument_duration(specs[id].name, value) : otherwise;
}

nanos option_time_limit(const struct options *options)
{
    nanos limit = option_duration(options, OPTION_TIME_LIMIT, 0);
    return limit > 0 ? limit : NEVER;
}

uint64_t option_count(const struct options *options, uint64_t otherwise)
{
    const char *value = options->values[OPTION_COUNT];
    if (value && strcmp(value, "all") == 0)
        return UINT64_MAX;
    return option_number(options, OPTION_COUNT, 1, UINT32_MAX, otherwise);
}

static const char *option_or_variable(const struct options *options, enum option_id id,
                                      const char *variable)
{
    const char *value = getenv(variable);
    return options->values[id] ? options->values[id] : value && *value ? value : NULL;
}

void options_fill_endpoint(const struct options *options, struct endpoint *endpoint)
{
    const char *address = option_or_variable(options, OPTION_SERVER, "BEANSTALKD_ADDRESS");
    nanos timeout = option_duration(options, OPTION_TIMEOUT, 30 * SECOND);

    *endpoint = (struct endpoint){
        .timeout = timeout ? timeout : NEVER,
        .tls_insecure = options->values[OPTION_TLS_INSECURE] != NULL,
        .tls_ca = option_or_variable(options, OPTION_TLS_CA, "BEANSTALKD_TLS_CA"),
        .tls_cert = option_or_variable(options, OPTION_TLS_CERT, "BEANSTALKD_TLS_CERT"),
        .tls_key = option_or_variable(options, OPTION_TLS_KEY, "BEANSTALKD_TLS_KEY"),
    };
    for (int id = OPTION_TLS; id <= OPTION_TLS_INSECURE; id++)
        endpoint->tls |= options->values[id] != NULL;
    if (!endpoint_parse(endpoint, address ? address : "127.0.0.1"))
        fail_usage("'%s' is not an address: use HOST:PORT, [IPV6]:PORT, tls:HOST:PORT or unix:PATH",
                   address);
    if (endpoint->tls && endpoint->path)
        fail_usage("TLS does not go with a Unix socket");
    /* The TLS variables turn TLS on, except on a Unix socket, which needs none. */
    if (!endpoint->path && (endpoint->tls_ca || endpoint->tls_cert || endpoint->tls_key))
        endpoint->tls = true;
    if (endpoint->tls && endpoint->tls_key && !endpoint->tls_cert)
        fail_usage("--tls-key needs --tls-cert");
    endpoint_load_token(endpoint,
                        option_or_variable(options, OPTION_TOKEN_FILE, "BEANSTALKD_TOKEN_FILE"));
}
