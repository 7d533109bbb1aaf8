/* Steps that the suites about access share. */
#pragma once

#include "steps.h"

#include <signal.h>
#include <sys/stat.h>

#define OBSERVER_TOKEN "token-of-the-observer"
#define CLIENT_TOKEN "token-of-the-client"
#define ADMIN_TOKEN "token-of-the-admin"
#define ALL_TOKENS "observer " OBSERVER_TOKEN "\nclient " CLIENT_TOKEN "\nadmin " ADMIN_TOKEN "\n"

static inline void write_private_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0 && chmod(path, 0600) == 0);
}

static inline const char *token_file(const char *text)
{
    const char *path = test_format("%s/tokens", test_directory());
    write_private_file(path, text);
    return path;
}

static inline struct test_server *start_with_tokens(const char *flags)
{
    return test_server_start(test_format("--token-file %s %s", token_file(ALL_TOKENS), flags));
}

static inline struct test_client *log_in(struct test_client *client, const char *token)
{
    ask(client, test_format("auth %s", token), "AUTHENTICATED");
    return client;
}

/* Finds out by what the connection may do. */
static inline void expect_role(struct test_client *client, const char *role)
{
    static const char *const probes[] = {"list-tube-used", "kick 0", "undrain"};
    static const char *const roles[] = {"none", "observer", "client", "admin"};
    int allowed = 0;

    for (int i = 0; i < ROWS(probes); i++) {
        say(client, "%s", probes[i]);
        allowed += !strstr(hear(client), "UNAUTHORIZED");
    }
    ck_assert_str_eq(roles[allowed], role);
}

/* Sends SIGHUP, and waits for `outcome` among the log's lines that follow. */
static inline void reload(const struct test_server *server, const char *outcome)
{
    test_server_await_log(server, "listening on");
    size_t before = strlen(test_server_log(server));
    kill(server->pid, SIGHUP);
    AWAIT_MSG(strstr(test_server_log(server) + before, outcome), "no '%s' in the log: %.3000s",
              outcome, test_server_log(server));
}

/* Returns what the server said on its way out. */
static inline const char *expect_no_start(const char *flags, const char *cause)
{
    struct test_run run = test_run(NULL, "exec $BUILD/beanstalkd -p %d %s", test_port(), flags);

    ck_assert_msg(run.status == 1 || run.status == 2, "'%s' ended with %d", flags, run.status);
    assert_contains(run.err, cause);
    return run.err;
}
