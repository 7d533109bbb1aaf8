/* Starts programs, pins them to cores, and reads what they cost. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

/* Runs `argv` on `cores`, with standard input and output from those files unless NULL. The
 * program is killed when the caller exits. */
pid_t process_start(const char *const argv[], const cpu_set_t *cores, const char *input,
                    const char *output);
/* Moves every thread of the process to `cores`. */
void process_pin(pid_t pid, const cpu_set_t *cores);
/* Whether it has ended. If so, it is reaped and `*status` is as waitpid(2) gives it. */
bool process_ended(pid_t pid, int *status);
/* Sends SIGTERM and waits for the end. */
void process_stop(pid_t pid);

/* User and system seconds of all its threads; NAN if there is no such process. */
double process_cpu(pid_t pid);
/* A field of /proc/PID/status, such as "VmHWM", in bytes; NAN if there is no such process. */
double process_memory(pid_t pid, const char *field);
