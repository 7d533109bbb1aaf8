/* The process that runs one job. Safe in any thread. */
#pragma once

#include "../client/job.h"
#include "error_relay.h"

#include <limits.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    int exited;    /* a descriptor that becomes readable when it exits; -1 once it is reaped */
    int status;    /* as waitpid gives it */
    nanos kill_at; /* NEVER unless it has been told to end */
    struct error_relay errors;
};

/* Looks for the command as a shell would. Returns 0, or an errno. */
int child_find_program(const char *command, char program[static PATH_MAX]);

/* The status that a shell exits with when it cannot run a command for this errno. */
int child_error_status(int error);

/* Runs the program with no shell, with the body on its standard input, and with the job's id and
 * tube in its environment. It leads a process group of its own, so Ctrl-C does not cut its job
 * short. Returns 0, or an errno. */
int child_start(struct child *child, const char *program, char **argv, const struct job *job,
                bool relays_errors);

/* Sends SIGTERM to its whole group. Whatever is left of that after `grace` gets SIGKILL. */
void child_terminate(struct child *child, nanos grace);

/* After child_terminate: when child_has_ended must next be called. */
nanos child_next_check(const struct child *child);

/* Reaps the child if `has_exited`, and sends a SIGKILL that is due. True once it is over. */
bool child_has_ended(struct child *child, bool has_exited);
