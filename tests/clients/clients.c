/* Runs scripts that use unmodified client libraries. Each takes a scenario and a port. */
#include "support/script.h"
#include "support/test.h"

static const char *const scripts[] = {
    "ruby tests/clients/beaneater.rb",
    "php tests/clients/pheanstalk.php",
    "env NODE_PATH=$BUILD/clients/node_modules node tests/clients/jackd.js",
};

static struct test_run play(int script, const char *scenario, const struct test_server *server)
{
    return test_run(NULL, "exec %s %s %d", scripts[script], scenario, server->port);
}

static void expect_status(struct test_run run, int status)
{
    ck_assert_msg(run.status == status, "ended with %d: %.1500s%.1500s", run.status, run.out,
                  run.err);
}

TEST_EACH(a_client_uses_the_whole_protocol, ROWS(scripts))
{
    struct test_server *server = test_server_start("");

    expect_status(play(_i, "tour", server), 0);
    ck_assert_int_ge(ask_number(dial(server), "stats", "cmd-delete"), 200);
}

/* The `work` scenario prints each body from the tube `mail` until none is ready, and dies with
 * status 70, still holding the job, on the body "poison". */
TEST_EACH(a_job_that_kills_its_workers_ends_in_the_dead_letter_tube, ROWS(scripts))
{
    struct test_server *server = test_server_start("");
    struct test_client *admin = dial(server);

    ask(admin, "set-policy mail max-attempts 3", "POLICY_SET");
    ask(admin, "set-policy mail dead-letter mail-failed", "POLICY_SET");
    ask(admin, "use mail", "USING mail");
    put_job(admin, "poison");
    put_job(admin, "welcome");
    for (int attempt = 1; attempt <= 3; attempt++) {
        expect_field(admin, "stats-job 1", "tube", "mail");
        expect_status(play(_i, "work", server), 70);
        await_field(admin, "stats-job 1", "state", "ready");
    }
    expect_field(admin, "stats-job 1", "tube", "mail-failed");
    expect_field(admin, "stats-job 1", "reserves", "3");

    struct test_run survivor = play(_i, "work", server);
    expect_status(survivor, 0);
    ck_assert_str_eq(survivor.out, "welcome\n");
}
