/* A real server process on a loopback port of its own. One that still runs when the test ends is
 * stopped then, and must exit with 0, so that a crash or a sanitizer's report fails the test. */
#pragma once

#include "support/process.h"

struct test_server {
    const char *program, *flags; /* may be changed before a restart */
    int port;
    pid_t pid; /* 0 while it is not running */
    int output;
};

/* Starts $BUILD/beanstalkd with `-l 127.0.0.1 -p PORT` and the flags, which are shell text, and
 * returns once it listens. The result lives until the test ends. */
struct test_server *test_server_start(const char *flags);

/* The same for any program, which is also how to set limits and the environment:
 *     test_server_start_as("prlimit --nofile=64 env TZ=UTC $BUILD/beanstalkd", "-z 10") */
struct test_server *test_server_start_as(const char *program, const char *flags);

/* Begins a command that runs with a library of the build preloaded. Variables may follow. */
#define PRELOAD(library) "env LD_PRELOAD=$BUILD/" library " ASAN_OPTIONS=verify_asan_link_order=0 "

/* Starts exactly `command`, and returns at once. `port` is only recorded, for `dial`. */
struct test_server *test_server_launch(const char *command, int port);

/* Sends SIGTERM, and fails the test unless the server then exits with 0. */
void test_server_stop(struct test_server *server);

/* Sends SIGKILL, and fails the test if the server had already ended. */
void test_server_kill(struct test_server *server);

/* Stops it with SIGSTOP, and lets it go on. It finds all that has happened between in one turn. */
void test_server_freeze(const struct test_server *server);
void test_server_thaw(const struct test_server *server);

/* Waits for the server to end, and returns its status as in `struct test_run`. */
int test_server_wait(struct test_server *server);

/* Starts a server that has ended again, on the same port and with an empty log. */
void test_server_restart(struct test_server *server);

/* Its standard output and error so far. */
const char *test_server_log(const struct test_server *server);
void test_server_await_log(const struct test_server *server, const char *part);

long test_server_resident_bytes(const struct test_server *server);
double test_server_cpu_seconds(const struct test_server *server);

/* A loopback port that no other test is given until this one ends, for a server to listen on. */
int test_port(void);
