#include "process.h"

#include "util.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void redirect(int fd, const char *path, int flags)
{
    if (path && dup2(open(path, flags | O_CLOEXEC, 0600), fd) < 0)
        fail_errno("%s", path);
}

pid_t process_start(const char *const argv[], const cpu_set_t *cores, const char *input,
                    const char *output)
{
    pid_t pid = fork();
    if (pid < 0)
        fail_errno("fork");
    if (pid > 0)
        return pid;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sched_setaffinity(0, sizeof *cores, cores);
    redirect(STDIN_FILENO, input, O_RDONLY);
    redirect(STDOUT_FILENO, output, O_WRONLY | O_CREAT | O_TRUNC);
    execvp(argv[0], (char *const *)argv);
    fail_errno("%s", argv[0]);
}

void process_pin(pid_t pid, const cpu_set_t *cores)
{
    char *path = string_of("/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        fail_errno("%s", path);
    for (struct dirent *thread; (thread = readdir(threads));)
        if (thread->d_name[0] != '.')
            sched_setaffinity((pid_t)strtol(thread->d_name, NULL, 10), sizeof *cores, cores);
    closedir(threads);
    free(path);
}

bool process_ended(pid_t pid, int *status)
{
    return waitpid(pid, status, WNOHANG) == pid;
}

void process_stop(pid_t pid)
{
    kill(pid, SIGTERM);
    waitpid(pid, NULL, 0);
}

double process_cpu(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (!pid || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return NAN;
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

double process_memory(pid_t pid, const char *field)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *status = fopen(line, "re");
    if (!status)
        return NAN;

    double bytes = NAN;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            bytes = strtod(line + strlen(field) + 1, NULL) * 1024;
    fclose(status);
    return bytes;
}
