/* What a test needs of the machine. Where that is missing, the test ends and is reported as
 * skipped. Call these first in a test. */
#pragma once

#include <stdbool.h>

/* `what` completes "needs ...". This one is in main.c, which counts the skips. */
void test_needs(bool is_there, const char *what);

/* The same for whether a shell command succeeds. */
void test_needs_command(const char *command, const char *what);

void test_needs_root(void);
void test_needs_ipv6(void);
/* For what the POSIX side of src/system does not do. */
void test_needs_linux_side(void);

/* Moves the test into a mount namespace, so that what it mounts is seen by nothing else. */
void test_needs_own_mounts(void);

/* Moves the test, and all that it starts, into a network namespace that has only loopback. A
 * server there may listen on any address and port, and nothing else can reach it. */
void test_needs_own_network(void);
