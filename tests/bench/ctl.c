/* Scenarios for beanstalkctl. PEAK_MEMORY is the tool's here, and CPU_EACH still the server's. */
#include "scenarios.h"

#include "process.h"
#include "util.h"

#include <math.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOBS_FILE "jobs"
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void measure_ctl(struct trial *trial, const char *const words[], const char *input,
                        const char *output)
{
    const char *argv[ARGUMENT_LIMIT] = {trial->settings->ctl, "-s", trial->server.address.text};
    for (int i = 0; words[i]; i++)
        argv[3 + i] = words[i];
    if (!argv[0] || access(argv[0], X_OK) != 0)
        unavailable("beanstalkctl is not built");

    int status;
    double memory = NAN;
    trial_begin(trial);
    pid_t pid = process_start(argv, &trial->settings->cores.generator, input, output);
    struct pollfd end = {(int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0};
    /* wait4(2) would count the pages that the child had from us before it ran the tool. Each look
     * takes time from the tool's core, so they are few. */
    while (!process_ended(pid, &status)) {
        poll(&end, 1, 20);
        double latest = process_memory(pid, "VmHWM");
        memory = isnan(latest) ? memory : latest;
    }
    close(end.fd);
    trial_end_counting(trial, trial->row->count);
    trial->figures[PEAK_MEMORY] = memory;
    if (status != 0)
        fail("beanstalkctl %s failed", words[0]);
}

static void check_and_drain(struct trial *trial)
{
    trial_expect(trial, "current-jobs-ready", trial->row->count);
    drain(trial, trial->row->count, NULL);
}

static FILE *open_jobs_file(const char *mode)
{
    FILE *file = fopen(JOBS_FILE, mode);
    if (!file)
        fail_errno(JOBS_FILE);
    return file;
}

void ctl_put_lines(struct trial *trial)
{
    struct ledger *ledger = &trial->load.ledger;
    FILE *lines = open_jobs_file("w");
    char *line = allocate(ledger->body_size + 1);
    for (unsigned i = 0; i < trial->row->count; i++) {
        *ledger_write_body(ledger, line) = '\n';
        fwrite(line, 1, ledger->body_size + 1, lines);
    }
    free(line);
    if (fclose(lines) != 0)
        fail_errno(JOBS_FILE);

    measure_ctl(trial, WORDS("put", "default", "--lines"), JOBS_FILE, "/dev/null");
    check_and_drain(trial);
}

/* That the output has a line for each of `count` things. */
static void expect_lines(const struct trial *trial)
{
    unsigned lines = 0;
    FILE *output = open_jobs_file("r");
    for (int byte; (byte = getc_unlocked(output)) != EOF;)
        lines += byte == '\n';
    fclose(output);
    if (lines < trial->row->count)
        fail("the output has %u lines for %u things", lines, trial->row->count);
}

void ctl_dump(struct trial *trial)
{
    fill(trial, trial->row->count, trial->row->plan);
    measure_ctl(trial, WORDS("dump"), "/dev/null", JOBS_FILE);
    expect_lines(trial);
}

void ctl_restore(struct trial *trial)
{
    ctl_dump(trial);
    check_and_drain(trial);
    measure_ctl(trial, WORDS("restore"), JOBS_FILE, "/dev/null");
    check_and_drain(trial);
}

void ctl_tubes(struct trial *trial)
{
    make_tubes(trial, trial->row->count);
    measure_ctl(trial, WORDS("tubes"), "/dev/null", JOBS_FILE);
    expect_lines(trial);
}

void ctl_flush_lanes(struct trial *trial)
{
    fill(trial, trial->row->count, trial->row->plan);
    measure_ctl(trial, WORDS("flush", "default", "--lanes", "--yes"), "/dev/null", "/dev/null");
    trial_expect(trial, "current-jobs-ready", 0);
}

void ctl_restore_policies(struct trial *trial)
{
    FILE *dump = open_jobs_file("w");
    for (unsigned i = 0; i < trial->row->count; i++)
        fprintf(dump, "{\"tube\":\"t%u\",\"policy\":{\"rate\":5,\"max-jobs\":9}}\n", i);
    if (fclose(dump) != 0)
        fail_errno(JOBS_FILE);

    measure_ctl(trial, WORDS("restore"), JOBS_FILE, "/dev/null");
    trial_expect(trial, "current-tubes", trial->row->count + 1);
}

void ctl_work(struct trial *trial)
{
    fill(trial, trial->row->count, trial->row->plan);
    measure_ctl(trial, WORDS("work", "default", "--until-empty", "--", "true"), "/dev/null",
                "/dev/null");
    trial_expect(trial, "cmd-delete", trial->row->count);
}

void spawn_loop(struct trial *trial)
{
    trial_begin(trial);
    for (unsigned i = 0; i < trial->row->count; i++) {
        pid_t pid;
        int status;
        if (posix_spawnp(&pid, "true", NULL, NULL, (char *const *)WORDS("true"), environ) != 0 ||
            waitpid(pid, &status, 0) < 0 || status != 0)
            fail("cannot run true");
    }
    trial_end_counting(trial, trial->row->count);
    trial->figures[CPU_EACH] = trial->figures[PEAK_MEMORY] = NAN;
}
