/* The process, its limits, its signals and its children, where systems differ.
 *
 * A call that makes a descriptor gives one that is closed on exec, or -1 with errno set. */
#pragma once

#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>

/* The lowest limit that a container or a service manager has set, or UINT64_MAX. */
uint64_t system_memory_limit(void);
/* The same in thousandths of a CPU. A process that uses more is paused for a while. */
uint64_t system_cpu_quota(void);
/* The most to which the soft limit on descriptors may be raised, whatever the hard one says. */
uint64_t system_descriptor_ceiling(void);

/* Never waits. False if the kernel has no randomness yet. */
bool system_random(uint64_t *value);

/* False, with errno set, on failure. */
bool system_pipe(int ends[2]);

/* posix_spawn, safe while other threads make descriptors through this module. */
int system_spawn(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char **argv, char **environment);

/* A descriptor on which poll reports an event once the child has ended, and can be reaped. */
int system_watch_exit(pid_t child);

/* A descriptor that is readable while one of these signals, which every thread must have blocked,
 * is pending. A process has one at a time. */
int system_signals_open(const sigset_t *signals);
/* Takes a pending signal; 0 on failure. */
int system_signals_take(int fd);
/* Signals that were not taken stay pending. */
void system_signals_close(int fd);
