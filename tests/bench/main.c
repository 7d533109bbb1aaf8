/* Picks the rows and the servers, and has them take turns. */
#include "report.h"
#include "util.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum { DEFAULT_ROUNDS = 3, ROUND_LIMIT = 99, CONTENDER_LIMIT = 16, EXIT_USAGE = 2 };

static const char USAGE[] =
    "Usage: bench [OPTION]... [ROW or GROUP]...\n"
    "  --ours PROGRAM          the server that the goals are about\n"
    "  --debian PROGRAM        the server that ratios refer to\n"
    "  --floor PROGRAM         the server of canned replies\n"
    "  --peer PROGRAM[,FLAG]   another server; FLAG makes it sync before it replies (-f0)\n"
    "  --connect ADDRESS       a running server instead, at HOST:PORT or unix:PATH\n"
    "  --ctl PROGRAM           beanstalkctl\n"
    "  --postgres SCRIPT       runs scratch databases, for the failover rows\n"
    "  --scratch DIRECTORY     where logs are written (.)\n"
    "  --rounds N              trials of each row and server (3, or 1 for slow rows)\n"
    "  --seconds S             length of a timed trial (1)\n"
    "Groups and their rows:\n";

struct bench {
    struct settings settings;
    /* 0 leaves it to the row. */
    unsigned rounds;
    /* Ours is the first. */
    struct contender contenders[CONTENDER_LIMIT];
    size_t contender_count;
    struct tally tally;
};

static _Noreturn void usage(FILE *out, int status)
{
    fputs(USAGE, out);
    for (const struct group *group = groups; group->name; group++) {
        fprintf(out, "  %s%s\n", group->name, group->only_on_request ? " (only on request)" : "");
        for (const struct row *row = group->rows; row->name; row++)
            fprintf(out, "    %-20s  %s%s\n", row->name, row->grows ? "N " : "", row->title);
    }
    exit(status);
}

/* Trials change directory. */
static const char *absolute(const char *path)
{
    const char *resolved = realpath(path, NULL);
    if (!resolved)
        err(EXIT_USAGE, "%s", path);
    return resolved;
}

static double number_between(const char *text, double least, double most)
{
    char *end;
    double number = strtod(text, &end);
    if (*end || !(number >= least && number <= most))
        errx(EXIT_USAGE, "%s: expected a number from %g to %g", text, least, most);
    return number;
}

static struct contender contender_of(enum role role, const char *name, char *argument)
{
    const char *path = strsep(&argument, ",");
    return (struct contender){role, name ? name : basename(path), absolute(path),
                              argument ? argument : "-f0"};
}

static struct contender running_at(const char *address)
{
    if (strncmp(address, "unix:", 5) == 0)
        address = string_of("unix:%s", absolute(address + 5));
    return (struct contender){RUNNING, "running", .path = address};
}

static void add_contender(struct bench *bench, enum role role, const char *name, char *argument)
{
    if (bench->contender_count == CONTENDER_LIMIT)
        errx(EXIT_USAGE, "at most %d servers can take part", CONTENDER_LIMIT);
    bench->contenders[bench->contender_count++] = contender_of(role, name, argument);
}

static void read_options(struct bench *bench, int argc, char **argv)
{
    static const struct option options[] = {
        {"ours", required_argument, NULL, 'o'},     {"debian", required_argument, NULL, 'd'},
        {"floor", required_argument, NULL, 'f'},    {"peer", required_argument, NULL, 'p'},
        {"connect", required_argument, NULL, 'a'},  {"ctl", required_argument, NULL, 'c'},
        {"postgres", required_argument, NULL, 'g'}, {"scratch", required_argument, NULL, 't'},
        {"rounds", required_argument, NULL, 'r'},   {"seconds", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},           {0},
    };
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'o':
            bench->contenders[0] = contender_of(OURS, "ours", optarg);
            break;
        case 'a':
            bench->contenders[0] = running_at(optarg);
            break;
        case 'd':
            add_contender(bench, DEBIAN, "Debian", optarg);
            break;
        case 'f':
            add_contender(bench, FLOOR, "floor", optarg);
            break;
        case 'p':
            add_contender(bench, PEER, NULL, optarg);
            break;
        case 'c':
            bench->settings.ctl = absolute(optarg);
            break;
        case 'g':
            bench->settings.postgres = absolute(optarg);
            break;
        case 't':
            bench->settings.scratch = optarg;
            break;
        case 'r':
            bench->rounds = (unsigned)number_between(optarg, 1, ROUND_LIMIT);
            break;
        case 's':
            bench->settings.seconds = number_between(optarg, 0.01, 3600);
            break;
        case 'h':
            usage(stdout, EXIT_SUCCESS);
        default:
            usage(stderr, EXIT_USAGE);
        }
    }
    if (!bench->contenders[0].path)
        errx(EXIT_USAGE, "give --ours or --connect; --help lists the options");
}

/* Takes the first two cores that we may use, and moves to the second. */
static void claim_cores(struct cores *cores)
{
    cpu_set_t allowed;
    cpu_set_t *wanted[] = {&cores->server, &cores->generator};
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0 || CPU_COUNT(&allowed) < 2)
        fail("needs two cores: one for the server and one for the load");
    for (int cpu = 0, found = 0; found < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, wanted[found++]);
    CPU_OR(&cores->both, &cores->server, &cores->generator);
    sched_setaffinity(0, sizeof cores->generator, &cores->generator);
}

/* Servers inherit the limit. */
static void allow_many_connections(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

static const struct row *row_named(const char *name)
{
    for (const struct group *group = groups; group->name; group++)
        for (const struct row *row = group->rows; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    return NULL;
}

static const struct group *group_named(const char *name)
{
    for (const struct group *group = groups; group->name; group++)
        if (strcmp(group->name, name) == 0)
            return group;
    return NULL;
}

static struct result ours_as(const struct bench *bench, enum role role, const char *name)
{
    struct result result = {.contender = bench->contenders[0]};
    result.contender.role = role;
    result.contender.name = name;
    return result;
}

static size_t line_up(const struct bench *bench, const struct row *row, struct result *results)
{
    size_t count = 0;
    results[count++] = (struct result){.contender = bench->contenders[0]};
    if (bench->contenders[0].role == RUNNING)
        return count;
    if (row->with_no_spin)
        results[count++] = ours_as(bench, OURS_NO_SPIN, "ours --no-spin");
    if (row->control)
        results[count++] = ours_as(bench, CONTROL, row->control);
    for (size_t i = 1; i < bench->contender_count && !row->ours_only; i++)
        if (bench->contenders[i].role != FLOOR || row->floor)
            results[count++] = (struct result){.contender = bench->contenders[i]};
    return count;
}

static int compare_numbers(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *numbers, unsigned count)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    return (numbers[(count - 1) / 2] + numbers[count / 2]) / 2;
}

static void compete(struct bench *bench, const struct row *row)
{
    struct result results[CONTENDER_LIMIT + 2];
    double samples[CONTENDER_LIMIT + 2][FIGURES][ROUND_LIMIT] = {0};
    size_t count = line_up(bench, row, results);
    unsigned rounds = bench->rounds ? bench->rounds : row->slow ? 1 : DEFAULT_ROUNDS;

    report_title(row, rounds);
    for (unsigned round = 0; round < rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            struct result *result = &results[i];
            if (result->outcome.status != MEASURED)
                continue;
            enum role role = result->contender.role;
            const char *other = role == CONTROL ? row->control : role == FLOOR ? row->floor : NULL;
            result->outcome =
                trial_run(other ? row_named(other) : row, &result->contender, &bench->settings);
            for (int figure = 0; figure < FIGURES; figure++) {
                samples[i][figure][round] = result->outcome.figures[figure];
                result->outcome.figures[figure] = median(samples[i][figure], round + 1);
            }
        }
    }
    report_results(row, results, count, &bench->tally);
}

static void run_row(struct bench *bench, const struct row *row)
{
    if (row->grows) {
        struct row small = *row;
        small.count /= 10;
        compete(bench, &small);
    }
    compete(bench, row);
}

static void run_group(struct bench *bench, const struct group *group)
{
    for (const struct row *row = group->rows; row->name; row++)
        run_row(bench, row);
}

int main(int argc, char **argv)
{
    struct bench bench = {.settings = {.seconds = 1, .scratch = "."}, .contender_count = 1};
    read_options(&bench, argc, argv);
    for (int i = optind; i < argc; i++)
        if (!row_named(argv[i]) && !group_named(argv[i]))
            errx(EXIT_USAGE, "%s: no such row or group; --help lists them", argv[i]);
    claim_cores(&bench.settings.cores);
    allow_many_connections();

    for (const struct group *group = groups; group->name && optind == argc; group++)
        if (!group->only_on_request)
            run_group(&bench, group);
    for (int i = optind; i < argc; i++) {
        if (group_named(argv[i]))
            run_group(&bench, group_named(argv[i]));
        else
            run_row(&bench, row_named(argv[i]));
    }
    report_tally(&bench.tally);
    return bench.tally.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
