/* Sets up the process (malloc, the descriptor limit, its user), and describes it for `stats`. */
#pragma once

#include "protocol/service.h"

#include <sys/utsname.h>

/* Ignores SIGPIPE and tunes malloc. Comes first. */
void process_prepare(void);

/* Raises the soft descriptor limit to the hard one, and returns it. */
uint64_t process_raise_descriptor_limit(void);

/* Makes room for that many descriptors, up to a point. Comes before any thread: once there is one,
 * Linux stops the caller for tens of milliseconds each time that it enlarges the table. */
void process_grow_descriptor_table(uint64_t count);

/* The least of the machine's memory, its cgroup's limits and half of the address space. */
size_t process_available_memory(void);

/* Whether polling for commands would neither keep a client from its CPU nor use up a quota. */
bool process_has_cpu_to_spare(void);

/* Takes the user's id and group, and drops all other groups. Logs the cause of a failure. */
bool process_become(const char *user);

uint64_t process_random(void);

/* Holds the strings that a struct process_facts points to. */
struct identity {
    struct utsname system;
    char id[17];
};

struct process_facts process_describe(struct identity *identity);
