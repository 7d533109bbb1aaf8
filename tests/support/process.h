/* Runs other programs from a test. Commands are shell text, in which $BUILD is the build
 * directory. A child is killed if the test dies. */
#pragma once

#include "support/scope.h"

#include <sys/types.h>

struct test_run {
    int status; /* the exit code, or 128 plus the signal that ended it */
    const char *out, *err;
    size_t out_size;
};

/* Runs a command to its end, with `input` (NULL for none) on its standard input:
 *     test_run("body", "$BUILD/beanstalkctl -p %d put", server->port)
 * The output lives until the test ends. */
struct test_run test_run(const char *input, const char *format, ...) PRINTF_LIKE(2);

/* For a command that must succeed, but can be slow on a busy machine: waits for as long as the test
 * may take. Returns its output. */
const char *test_run_patiently(const char *command);

/* Starts a command on the given standard descriptors. Begin it with `exec` to signal it later. */
pid_t test_spawn(const char *command, int in, int out, int err);

/* Waits for a child to end, and returns its status as in `struct test_run`. */
int test_wait(pid_t pid);

/* An anonymous file that starts with `text`, to give to a child. The caller closes it. */
int test_capture(const char *text);

/* All that such a file holds, with a NUL added, until the test ends. `size` may be NULL. */
const char *test_captured(int file, size_t *size);
