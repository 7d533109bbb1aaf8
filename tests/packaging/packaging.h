/* Steps that the packaging suites share. Nothing is installed on the machine. */
#pragma once

#include "support/script.h"
#include "support/test.h"

#include <sys/wait.h>

/* Runs shell commands in the directory, and returns their output. Any failure fails the test.
 * Unlike test_run, it has the patience for a build. */
static inline const char *must_run_in(const char *directory, const char *commands)
{
    int in = test_capture(""), out = test_capture(""), err = test_capture(""), status;
    const char *script = test_format(
        "set -e; CHECKOUT=$PWD; unset BUILD MAKEFLAGS MAKELEVEL; cd %s; %s", directory, commands);

    ck_assert_int_gt(waitpid(test_spawn(script, in, out, err), &status, 0), 0);
    ck_assert_msg(status == 0, "'%.500s' failed: %.2500s", commands, test_captured(err, NULL));
    return test_captured(out, NULL);
}

static inline void expect_a_whole_job(struct test_client *client)
{
    long id = put_job(client, "hello");
    ask(client, "reserve", test_format("RESERVED %ld 5\r\nhello", id));
    ask(client, test_format("delete %ld", id), "DELETED");
}

/* Runs `program` from an empty directory, with and without a log. */
static inline void expect_a_working_server(const char *program)
{
    const char *elsewhere = test_format("env -C %s %s", test_directory(), program);

    expect_a_whole_job(dial(test_server_start_as(elsewhere, "")));
    expect_a_whole_job(dial(test_server_start_as(elsewhere, "-b .")));
}
