/* The process that runs one job. Safe in any thread. */
#pragma once

#include "../client/job.h"

#include <sys/types.h>

struct child {
    pid_t pid;
    int ended; /* a descriptor that becomes readable then */
};

/* Runs `argv` with no shell, with the body on its standard input, and with the job's id and tube
 * in its environment. It leads a process group of its own, so Ctrl-C does not cut its job short.
 * Returns 0, or an errno. */
int child_start(struct child *child, char **argv, const struct job *job);

/* Sends SIGTERM to its whole group. */
void child_terminate(const struct child *child);

/* Waits for it to end, and returns its status as waitpid gives it. */
int child_wait(struct child *child);
