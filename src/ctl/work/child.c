/* Starts, signals and reaps the process that runs a job. */
#include "child.h"

#include "../util/fail.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ID_VARIABLE "BEANSTALKD_JOB_ID="
#define TUBE_VARIABLE "BEANSTALKD_TUBE="

/* A file rather than a pipe: a child may then read it late, slowly or never, and block nobody. */
static int body_file(struct text body)
{
    int file = memfd_create("job", MFD_CLOEXEC);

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

static int spawn(pid_t *pid, char **argv, char **environment, int input)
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
    if (!error)
        error = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

int child_start(struct child *child, char **argv, const struct job *job)
{
    char id[sizeof ID_VARIABLE + NUMBER_MAX_LENGTH], tube[sizeof TUBE_VARIABLE + NAME_MAX_LENGTH];
    int input = body_file(job->body);
    if (input < 0)
        return errno;

    snprintf(id, sizeof id, ID_VARIABLE "%" PRIu64, job->id);
    snprintf(tube, sizeof tube, TUBE_VARIABLE "%s", job->tube);
    char **environment = environment_with(id, tube);
    int error = spawn(&child->pid, argv, environment, input);
    free(environment);
    close(input);
    if (error)
        return error;

    child->ended = (int)syscall(SYS_pidfd_open, child->pid, 0);
    if (child->ended >= 0)
        return 0;
    error = errno;
    kill(-child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    return error;
}

void child_terminate(const struct child *child)
{
    kill(-child->pid, SIGTERM);
    /* One that has asked the terminal for a password is stopped, and would never notice. */
    kill(-child->pid, SIGCONT);
}

int child_wait(struct child *child)
{
    int status;
    if (waitpid(child->pid, &status, 0) < 0)
        fail("cannot wait for process %d: %s", child->pid, error_text(errno));
    close(child->ended);
    return status;
}
