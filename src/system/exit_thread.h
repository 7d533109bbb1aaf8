/* system_watch_exit for any system: a thread waits for the child, and then closes a pipe. */
#pragma once

#include <sys/types.h>

int exit_thread_start(pid_t child);
