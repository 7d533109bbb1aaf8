/* Runs beanstalkctl from a test. In the shell text of a command, `$ctl` is the program. */
#pragma once

#include "e2e/steps.h"

#include <signal.h>
#include <unistd.h>

/* Makes this the server of later commands. */
static inline struct test_server *aim_at(struct test_server *server)
{
    const char *build = getenv("BUILD");

    setenv("ctl", test_format("%s/beanstalkctl", build ? build : "build"), true);
    setenv("BEANSTALKD_ADDRESS", test_format("127.0.0.1:%d", server->port), true);
    unsetenv("BEANSTALKD_TOKEN");
    unsetenv("BEANSTALKD_TOKEN_FILE");
    unsetenv("BEANSTALKD_TLS_CA");
    unsetenv("BEANSTALKD_TLS_CERT");
    unsetenv("BEANSTALKD_TLS_KEY");
    /* Tests that run in the background or under nohup would pass these on as ignored. */
    signal(SIGINT, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    return server;
}

/* A client of a new server, at which commands are aimed too. */
static inline struct test_client *aim_at_new_server(const char *flags)
{
    return dial(aim_at(test_server_start(flags)));
}

/* The output of a command that must succeed with nothing on standard error. */
static inline const char *output_of(const char *input, const char *command)
{
    struct test_run run = test_run(input, "%s", command);

    ck_assert_msg(run.status == 0 && !*run.err, "'%s' gave %d: %.1000s", command, run.status,
                  run.err);
    return run.out;
}

static inline void expect_output(const char *command, const char *output)
{
    ck_assert_str_eq(output_of(NULL, command), output);
}

static inline void expect_failure(const char *command, int status, const char *message)
{
    struct test_run run = test_run(NULL, "%s", command);

    assert_contains(run.err, message);
    ck_assert_int_eq(run.status, status);
}

/* For a command that succeeds, but has something to say on standard error. */
static inline void expect_notice(const char *command, const char *output, const char *message)
{
    struct test_run run = test_run(NULL, "%s", command);

    assert_contains(run.err, message);
    ck_assert_str_eq(run.out, output);
    ck_assert_int_eq(run.status, 0);
}

static inline void expect_body(struct test_client *client, long id, const char *body)
{
    ask(client, test_format("peek %ld", id),
        test_format("FOUND %ld %zu\r\n%s", id, strlen(body), body));
}

/* A command in the background, with its output and errors together in `log`. */
struct background {
    pid_t pid;
    int log;
};

static inline struct background start_background(const char *command, int in)
{
    int log = test_capture("");

    return (struct background){test_spawn(test_format("exec %s", command), in, log, log), log};
}

static inline const char *log_of(struct background process)
{
    return test_captured(process.log, NULL);
}

static inline void await_log(struct background process, const char *part)
{
    AWAIT_MSG(strstr(log_of(process), part), "no '%s' in: %.2000s", part, log_of(process));
}
