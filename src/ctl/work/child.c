/* Starts, signals and reaps the process that runs a job. */
#include "child.h"

#include "../util/fail.h"
#include "system/files.h"
#include "system/process.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ID_VARIABLE "BEANSTALKD_JOB_ID="
#define TUBE_VARIABLE "BEANSTALKD_TUBE="

/* How often to look whether the rest of a process group has ended. */
#define GROUP_POLL_INTERVAL (10 * MILLISECOND)

static int check_program(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 || access(path, X_OK) != 0)
        return errno;
    return S_ISREG(status.st_mode) ? 0 : EACCES;
}

int child_find_program(const char *command, char program[static PATH_MAX])
{
    const char *path = getenv("PATH");
    struct text directories = text_of(strchr(command, '/') ? "" : path ? path : "/bin:/usr/bin");
    int error = ENOENT;

    do {
        struct text directory = text_take_until(&directories, ':');
        snprintf(program, PATH_MAX, "%.*s%s%s", TEXT_ARGS(directory), directory.length ? "/" : "",
                 command);
        int result = check_program(program);
        if (result == 0 || result == EACCES)
            error = result;
    } while (error && text_skip(&directories, ":"));
    return error;
}

int child_error_status(int error)
{
    return error == ENOENT ? 127 : 126;
}

/* A file rather than a pipe: a child may then read it late, slowly or never, and block nobody. */
static int body_file(struct text body)
{
    int file = system_temporary_file();

    for (size_t done = 0; file >= 0 && done < body.length;) {
        ssize_t count = pwrite(file, body.data + done, body.length - done, (off_t)done);
        if (count < 0) {
            close(file);
            return -1;
        }
        done += (size_t)count;
    }
    return file;
}

/* The caller frees the array, which borrows its strings. */
static char **environment_with(char *id, char *tube)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **variables = allocated(calloc(count + 3, sizeof *variables)), **to = variables;
    *to++ = id;
    *to++ = tube;
    for (char **from = environ; *from; from++) {
        if (strncmp(*from, ID_VARIABLE, strlen(ID_VARIABLE)) != 0 &&
            strncmp(*from, TUBE_VARIABLE, strlen(TUBE_VARIABLE)) != 0)
            *to++ = *from;
    }
    return variables;
}

/* `errors` is -1 to leave standard error as it is. */
static int spawn(pid_t *pid, const char *program, char **argv, char **environment, int input,
                 int errors)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (!error && errors >= 0)
        error = posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    if (!error)
        error = system_spawn(pid, program, &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static int start_process(struct child *child, const char *program, char **argv,
                         const struct job *job, int errors)
{
    char id[sizeof ID_VARIABLE + NUMBER_MAX_LENGTH], tube[sizeof TUBE_VARIABLE + NAME_MAX_LENGTH];
    int input = body_file(job->body);
    if (input < 0)
        return errno;

    snprintf(id, sizeof id, ID_VARIABLE "%" PRIu64, job->id);
    snprintf(tube, sizeof tube, TUBE_VARIABLE "%s", job->tube);
    char **environment = environment_with(id, tube);
    int error = spawn(&child->pid, program, argv, environment, input, errors);
    free(environment);
    close(input);
    if (error)
        return error;

    child->exited = system_watch_exit(child->pid);
    if (child->exited >= 0)
        return 0;
    error = errno;
    kill(-child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    return error;
}

int child_start(struct child *child, const char *program, char **argv, const struct job *job,
                bool relays_errors)
{
    int ends[2] = {-1, -1};

    if (relays_errors && !system_pipe(ends))
        return errno;
    *child = (struct child){.kill_at = NEVER, .errors.pipe = ends[0]};
    int error = start_process(child, program, argv, job, ends[1]);
    if (relays_errors)
        close(ends[1]);
    if (relays_errors && error)
        close(ends[0]);
    return error;
}

void child_terminate(struct child *child, nanos grace)
{
    kill(-child->pid, SIGTERM);
    /* A command that tried to read the terminal is stopped, and would not act on SIGTERM. */
    kill(-child->pid, SIGCONT);
    child->kill_at = clock_now() + grace;
}

nanos child_next_check(const struct child *child)
{
    return child->exited < 0 ? clock_now() + GROUP_POLL_INTERVAL : child->kill_at;
}

bool child_has_ended(struct child *child, bool has_exited)
{
    if (has_exited) {
        if (waitpid(child->pid, &child->status, 0) < 0)
            fail("cannot wait for process %d: %s", child->pid, error_text(errno));
        close(child->exited);
        child->exited = -1;
    }
    if (child->kill_at != NEVER && clock_now() >= child->kill_at) {
        kill(-child->pid, SIGKILL);
        child->kill_at = NEVER;
    }
    /* A shell may end at SIGTERM, and leave behind the program that it ran. */
    if (child->exited >= 0 || (child->kill_at != NEVER && kill(-child->pid, 0) == 0))
        return false;
    error_relay_finish(&child->errors);
    return true;
}
