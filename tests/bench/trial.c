#include "trial.h"

#include "cluster.h"
#include "probe.h"
#include "process.h"
#include "talk.h"
#include "util.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Beyond what SECONDS asks for. */
enum { TIME_LIMIT = 60 };

/* Standard error of the trial and of all that it starts. */
#define MESSAGES "messages"

void trial_begin(struct trial *trial)
{
    trial->load.latency = (struct latency){0};
    trial->cpu_at_start = server_cpu(&trial->server);
    trial->started_at = now();
}

static double set_figures(struct trial *trial, double things)
{
    double elapsed = now() - trial->started_at;
    double *figures = trial->figures;
    figures[RATE] = things / elapsed;
    figures[CPU_EACH] = (server_cpu(&trial->server) - trial->cpu_at_start) / things;
    figures[PEAK_MEMORY] = process_memory(trial->server.pid, "VmHWM");
    figures[P50] = latency_quantile(&trial->load.latency, 0.5);
    figures[P99] = latency_quantile(&trial->load.latency, 0.99);
    figures[P999] = latency_quantile(&trial->load.latency, 0.999);
    return elapsed;
}

void trial_end(struct trial *trial)
{
    set_figures(trial, (double)trial->load.latency.total);
}

void trial_end_counting(struct trial *trial, double things)
{
    trial->figures[ELAPSED] = set_figures(trial, things);
}

void trial_measure(struct trial *trial)
{
    load_run_for(&trial->load, trial->settings->seconds / 10);
    trial_begin(trial);
    load_run_for(&trial->load, trial->settings->seconds);
    trial_end(trial);
}

void trial_probe(struct trial *trial)
{
    /* The probe shares the generator's core, and must get to run. */
    trial->load.sleeps = true;
    trial->probe = probe_start(&trial->server.plain);
}

void trial_stop_probe(struct trial *trial)
{
    if (trial->probe)
        trial->figures[WORST_WAIT] = probe_stop(trial->probe);
    trial->probe = NULL;
}

void trial_expect(struct trial *trial, const char *key, uint64_t expected)
{
    uint64_t value = talk_statistic(&trial->talk, key);
    if (value != expected)
        fail("%s is %" PRIu64 ", not %" PRIu64, key, value, expected);
}

static void require(struct wire *talk, const char *command)
{
    talk_say(talk, "%s", command);
    if (strcmp(talk_line(talk), "UNKNOWN_COMMAND") == 0)
        unavailable("has no %s", command);
}

static void perform(struct trial *trial, const struct contender *contender)
{
    const struct row *row = trial->row;
    size_t body_size = row->body_size ? row->body_size : DEFAULT_BODY_SIZE;
    if (row->setup.failover)
        cluster_start(trial, contender);
    else
        server_start(&trial->server, contender, row->setup, &trial->settings->cores);
    trial->talk = wire_open(&trial->server.plain);
    if (row->needs)
        require(&trial->talk, row->needs);
    if (row->policy) {
        talk_say(&trial->talk, "set-policy default %s", row->policy);
        talk_expect(&trial->talk, "POLICY_SET");
    }
    load_init(&trial->load, &trial->server.address,
              ledger_create(body_size, contender->role == FLOOR));
    trial->load.sleeps = row->sleeps;

    row->scenario(trial);
    trial_stop_probe(trial);
    if (row->setup.failover)
        cluster_stop(trial);
}

static void isolate(const char *directory, double seconds)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(TIME_LIMIT + (unsigned)(5 * seconds));
    if (chdir(directory) < 0 ||
        dup2(open(MESSAGES, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO) < 0)
        fail_errno("%s", directory);
}

/* The last message is the reason. After a failure the earlier ones are passed on too. */
static void read_reason(struct outcome *outcome, const char *directory)
{
    char *path = string_of("%s/" MESSAGES, directory);
    FILE *messages = fopen(path, "r");
    if (!messages)
        fail_errno("%s", path);
    for (char line[sizeof outcome->reason]; fgets(line, sizeof line, messages);) {
        if (outcome->status == FAILED)
            fputs(line, stderr);
        const char *colon = strstr(line, ": ");
        const char *text = colon ? colon + 2 : line;
        snprintf(outcome->reason, sizeof outcome->reason, "%.*s", (int)strcspn(text, "\n"), text);
    }
    fclose(messages);
    free(path);
}

static void judge(struct outcome *outcome, int status, const char *directory)
{
    if (WIFSIGNALED(status)) {
        bool late = WTERMSIG(status) == SIGALRM;
        outcome->status = late ? TOO_SLOW : FAILED;
        snprintf(outcome->reason, sizeof outcome->reason, "%s",
                 late ? "not done after a minute" : strsignal(WTERMSIG(status)));
    } else if (status != 0) {
        outcome->status = WEXITSTATUS(status) == EXIT_UNAVAILABLE ? UNAVAILABLE : FAILED;
        read_reason(outcome, directory);
    }
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    (void)file, (void)type, (void)walk;
    return remove(path);
}

struct outcome trial_run(const struct row *row, const struct contender *contender,
                         const struct settings *settings)
{
    struct outcome outcome = {0};
    /* PostgreSQL runs as another user, who must be able to reach its files. */
    char *directory =
        string_of("%s/trial-XXXXXX", row->setup.failover ? "/var/tmp" : settings->scratch);
    double *figures = mmap(NULL, sizeof outcome.figures, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (figures == MAP_FAILED || !mkdtemp(directory) || chmod(directory, 0711) < 0)
        fail_errno("%s", directory);
    for (int i = 0; i < FIGURES; i++)
        figures[i] = NAN;

    /* The trial's servers die with it and become our children, so none outlasts this call. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    fflush(stdout);
    pid_t pid = fork();
    if (pid == 0) {
        isolate(directory, settings->seconds);
        perform(&(struct trial){row, settings, .figures = figures}, contender);
        _exit(EXIT_SUCCESS);
    }
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        fail_errno("fork");
    while (wait(NULL) > 0)
        continue;

    judge(&outcome, status, directory);
    memcpy(outcome.figures, figures, sizeof outcome.figures);
    munmap(figures, sizeof outcome.figures);
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(directory);
    return outcome;
}
