/* The process in its surroundings: limits, identity and privileges. */
#pragma once

#include "protocol/service.h"

#include <sys/utsname.h>

/* Ignores SIGPIPE and tunes malloc. Comes first. */
void process_prepare(void);

/* Raises the soft descriptor limit to the hard one, and returns it. */
uint64_t process_raise_descriptor_limit(void);

/* Takes the user's id and group, and drops all other groups. Logs the cause of a failure. */
bool process_become(const char *user);

uint64_t process_random(void);

/* What the facts borrow. */
struct identity {
    struct utsname system;
    char id[17];
};

struct process_facts process_describe(struct identity *identity);
