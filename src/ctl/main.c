/* The table of commands, their help, and main. */
#include "commands/commands.h"
#include "util/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

enum { ANY = INT_MAX };

#define SELECTS (TAKES(MATCH) | TAKES(DRY_RUN) | TAKES(JSON))

static const struct command {
    const char *name, *operands, *summary;
    command_function *run;
    int least, most; /* operands */
    uint64_t options;
    const char *details;
} commands[] = {
    {"put", "TUBE [BODY]", "add a job, or one for each line", command_put, 1, 2,
     TAKES(PRI) | TAKES(DELAY) | TAKES(TTR) | TAKES(KEY) | TAKES(CONCURRENCY_KEY) | TAKES(GROUP) |
         TAKES(AFTER) | TAKES(LINES) | TAKES(NULL) | TAKES(JSON),
     "Without BODY it reads standard input. Durations read as 90, 250ms, 5m or 1h30m."},
    {"work", "TUBE... -- COMMAND...", "run a command for each job", command_work, 2, ANY,
     TAKES(PARALLEL) | TAKES(UNTIL_EMPTY) | TAKES(RETRY_DELAY) | TAKES(TIME_LIMIT) |
         TAKES(KILL_AFTER),
     "The body is on its standard input, the id in $BEANSTALKD_JOB_ID, and the tube in\n"
     "$BEANSTALKD_TUBE. Exit status 0 deletes the job. Any other releases it, with the\n"
     "end of the command's standard error as its note. --time-limit is for each job."},
    {"wait", "TUBE...", "wait until no work is left", command_wait, 1, ANY, TAKES(TIME_LIMIT),
     "It returns once the tubes and their lanes have no ready, delayed or reserved job."},
    {"tubes", "", "list the tubes", command_tubes, 0, 0, TAKES(JSON), NULL},
    {"stats", "[TUBE]", "show the server's or a tube's counters", command_stats, 0, 1, TAKES(JSON),
     NULL},
    {"lanes", "TUBE", "list a tube's lanes", command_lanes, 1, 1, TAKES(JSON),
     "WAITED is how long the lane's next job has waited.\n"
     "WORKED is how much worker time the lane has had."},
    {"groups", "[GROUP]", "list the groups, or show one", command_groups, 0, 1, TAKES(JSON),
     "PENDING is the number of a group's members.\n"
     "WAITING is the number of jobs that are held until those are done."},
    {"jobs", "TUBE [STATE]", "list jobs, and why they failed", command_jobs, 1, 2,
     SELECTS | TAKES(COUNT),
     "STATE is ready, delayed, reserved or buried. It lists the first 100, unless you give "
     "--count."},
    {"show", "ID", "show a job, and what holds it back", command_show, 1, 1,
     TAKES(BODY) | TAKES(JSON), NULL},
    {"connections", "", "list the clients", command_connections, 0, 0, TAKES(JSON), NULL},
    {"servers", "", "list the servers that share the queue", command_servers, 0, 0, TAKES(JSON),
     "LAG is how many bytes of the log a server has yet to apply."},
    {"top", "", "watch tubes, depths and rates", command_top, 0, 0, TAKES(INTERVAL) | TAKES(COUNT),
     "Keys: s changes the order, arrows and page keys scroll, q quits."},
    {"kick", "TUBE [STATE]", "make buried (or delayed) jobs ready", command_kick, 1, ANY,
     SELECTS | TAKES(COUNT) | TAKES(JOB), "For single jobs: beanstalkctl kick --job ID..."},
    {"retry", "TUBE [STATE]", "make failed jobs ready again", command_retry, 1, ANY,
     SELECTS | TAKES(COUNT) | TAKES(JOB),
     "A dead-lettered job goes back to the tube that it came from. Counters are reset.\n"
     "Without STATE, it retries the buried and the dead-lettered jobs.\n"
     "For single jobs: beanstalkctl retry --job ID..."},
    {"move", "FROM TO [STATE]", "move jobs to another tube", command_move, 2, ANY,
     SELECTS | TAKES(COUNT) | TAKES(JOB) | TAKES(LANES),
     "Without STATE, it moves every job that is not reserved.\n"
     "For single jobs: beanstalkctl move --job ID... TO"},
    {"delete", "ID...", "delete jobs", command_delete, 1, ANY, SELECTS | TAKES(LANES) | TAKES(YES),
     "With --match it takes TUBE [STATE] instead, and is the same as flush."},
    {"flush", "TUBE [STATE]", "delete a tube's jobs", command_flush, 1, 2,
     SELECTS | TAKES(LANES) | TAKES(YES),
     "Without STATE, it deletes every job that is not reserved."},
    {"pause", "TUBE [DURATION]", "stop handing out a tube's jobs", command_pause, 1, 2, 0,
     "Without DURATION, the pause lasts until you resume the tube."},
    {"resume", "TUBE", "end a pause", command_resume, 1, 1, 0, NULL},
    {"drain", "", "refuse new jobs", command_drain, 0, 0, 0, NULL},
    {"undrain", "", "accept new jobs again", command_undrain, 0, 0, 0, NULL},
    {"handover", "", "pass the queue on to a standby", command_handover, 0, 0, 0,
     "Every connection is closed. Jobs stay reserved for their workers."},
    {"ping", "", "check that the server answers", command_ping, 0, 0, 0, NULL},
    {"disconnect", "ID...", "close connections, freeing their jobs", command_disconnect, 1, ANY, 0,
     NULL},
    {"policy", "[TUBE [KEY=VALUE...]]", "list, show or set policies", command_policy, 0, ANY,
     TAKES(FILE) | TAKES(MERGE) | TAKES(DRY_RUN) | TAKES(YES) | TAKES(JSON),
     "  max-attempts=N        bury a job after this many reservations\n"
     "  max-crashes=N         bury a job after this many timeouts and disconnects\n"
     "  dead-letter=TUBE      send those jobs, and expired ones, to TUBE instead\n"
     "  backoff=DURATION      delay a job that comes back, doubling each time\n"
     "  backoff-max=DURATION  the longest such delay (1h)\n"
     "  max-jobs=N            refuse puts beyond this many jobs\n"
     "  max-reserved=N        let workers hold this many at once\n"
     "  rate=N[/DURATION]     hand out this many a second, or in that time\n"
     "  burst=N               after an idle time, hand out this many at once\n"
     "  ttl=DURATION          expire jobs that have waited this long\n"
     "  unique=on             drop a put whose body is already waiting\n"
     "  lanes=on              share the workers fairly among the tubes TUBE/...\n"
     "  weight=N              a lane's share (1)\n"
     "The value off clears a key. A TUBE that ends in * covers all that start that way.\n"
     "Without TUBE it lists all policies, in the form that --file reads."},
    {"dump", "[TUBE...]", "write jobs and policies as JSON Lines", command_dump, 0, ANY, 0,
     "A TUBE includes its lanes, and may end in *. It also works on an old beanstalkd."},
    {"restore", "", "read a dump from standard input", command_restore, 0, 0,
     TAKES(YES) | TAKES(PRINT_IDS) | TAKES(JSON),
     "Without --yes it refuses a ttl that would delete waiting jobs."},
    {"shell", "", "type protocol commands, with completion", command_shell, 0, 0, 0,
     "put [PRI DELAY TTR] BODY counts the bytes for you, as do other commands that carry text."},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static const struct command *find_command(const char *name)
{
    for (const struct command *each = commands; each < commands + COMMAND_COUNT; each++) {
        if (strcmp(name, each->name) == 0)
            return each;
    }
    fail_usage("unknown command '%s': see 'beanstalkctl help'", name);
}

static void print_overview(FILE *file)
{
    fputs("usage: beanstalkctl [OPTION...] COMMAND [ARGUMENT...]\n\n", file);
    for (const struct command *each = commands; each < commands + COMMAND_COUNT; each++)
        fprintf(file, "  %s %-*s%s\n", each->name, 29 - (int)strlen(each->name), each->operands,
                each->summary);
    fputs("  help [COMMAND]                show the options\n", file);
}

static int print_help(const char *name)
{
    if (!name || strcmp(name, "help") == 0) {
        print_overview(stdout);
        putchar('\n');
        options_print_help(COMMON_OPTIONS);
        puts("\nThe server is 127.0.0.1:11300 unless -s or $BEANSTALKD_ADDRESS names another.");
        return 0;
    }
    const struct command *command = find_command(name);
    printf("usage: beanstalkctl %s [OPTION...] %s\n       %s\n", name, command->operands,
           command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    if (command->options)
        putchar('\n');
    options_print_help(command->options);
    return 0;
}

static int run(struct ctl *ctl, const struct command *command, char **operands)
{
    int count = 0;
    while (operands[count])
        count++;
    if (count < command->least || count > command->most)
        fail_usage("usage: beanstalkctl %s [OPTION...] %s", command->name, command->operands);
    options_allow(&ctl->options, command->options, command->name);
    options_fill_endpoint(&ctl->options, &ctl->endpoint);

    memory_init(&ctl->memory, SIZE_MAX);
    ctl->client = client_new(&ctl->endpoint, &ctl->memory);
    int status = command->run(ctl, operands);
    client_close(&ctl->client);
    memory_destroy(&ctl->memory);
    return status;
}

static int dispatch(struct ctl *ctl, char **operands)
{
    if (ctl_given(ctl, OPTION_VERSION)) {
        puts("beanstalkctl " BUILD_VERSION);
        return 0;
    }
    if (ctl_given(ctl, OPTION_HELP))
        return print_help(operands[0]);
    if (!operands[0]) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(operands[0], "help") == 0)
        return print_help(operands[1]);
    return run(ctl, find_command(operands[0]), operands + 1);
}

/* If a standard stream is closed, the socket would get its descriptor, and printed bodies would go
 * to the server. So open /dev/null there, in the wrong direction so that using it still fails. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            fail("cannot open /dev/null: %s", error_text(errno));
    }
}

int main(int argc, char **argv)
{
    struct ctl ctl = {0};

    fill_closed_streams();
    setlocale(LC_CTYPE, "");
    int status = dispatch(&ctl, options_parse(&ctl.options, argc, argv));
    flush_output();
    return status;
}
