/* Steps that the suites about -b share. */
#pragma once

#include "steps.h"

static const char *const sync_modes[] = {"", "-f50", "-F"};

static inline struct test_server *start_on(const char *directory, const char *flags)
{
    return test_server_start(test_format("-b %s %s", directory, flags));
}

/* Kills the server and starts it again. Returns a new client. */
static inline struct test_client *crash(struct test_server *server)
{
    test_server_kill(server);
    test_server_restart(server);
    return dial(server);
}

/* Puts and deletes jobs in a tube of their own, until the log has left every file it has now. */
static inline void churn(struct test_server *server)
{
    struct test_client *client = dial_tube(server, "churn");
    long current = ask_number(client, "stats", "binlog-current-index");

    while (ask_number(client, "stats", "binlog-oldest-index") <= current) {
        put_jobs(client, 20, 1000);
        ask(client, "flush-tube churn", "FLUSHED 20");
    }
    hang_up(client);
}

static inline long directory_size(const char *directory)
{
    return strtol(test_run(NULL, "du -sb %s 2>/dev/null", directory).out, NULL, 10);
}

/* Runs a server that must refuse to start. Returns what it said. */
static inline const char *refusal_on(const char *directory)
{
    struct test_run run =
        test_run(NULL, "exec $BUILD/beanstalkd -l 127.0.0.1 -p %d -b %s", test_port(), directory);
    ck_assert_int_eq(run.status, 1);
    return run.err;
}
