/* What the tests of frameworks start from: a server with a log, and an application that uses it. */
#pragma once

#include "e2e/steps.h"
#include "programs.h"

#include <signal.h>

struct queue {
    struct test_server *server;
    struct test_client *admin;
    struct app *app;
};

static inline struct queue start_queue(enum framework framework)
{
    struct test_server *server = test_server_start(test_format("-b %s -F", test_directory()));

    return (struct queue){server, dial(server), app_create(framework, address_of(server))};
}

/* Starts the server again after it has ended. */
static inline void restart(struct queue *queue)
{
    test_server_restart(queue->server);
    queue->admin = dial(queue->server);
}

static inline void set_policy(struct queue queue, const char *tube_keys_and_values)
{
    ask(queue.admin, test_format("set-policy %s", tube_keys_and_values), "POLICY_SET");
}

/* Waits until the server has no job left, and then checks all that the jobs have done. */
static inline void expect_outcome(struct queue queue, const char *journal)
{
    app_await(queue.app, journal);
    AWAIT(strstr(ask_body(queue.admin, "scan-jobs 1"), "jobs: []"));
    ck_assert_str_eq(app_journal(queue.app), journal);
}

/* Starts a worker, and waits for a job to kill it. */
static inline void crash_a_worker(struct queue queue)
{
    ck_assert_int_eq(worker_wait(worker_start(queue.app)), 128 + SIGKILL);
}
