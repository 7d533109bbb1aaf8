/* Unmodified client libraries at their ordinary work. */
#include "programs.h"
#include "support/test.h"

TEST_EACH(a_client_uses_the_whole_protocol, LIBRARIES)
{
    struct test_server *server = test_server_start("");

    expect_status(library_run(_i, "tour", address_of(server)), 0);
    ck_assert_int_ge(ask_number(dial(server), "stats", "cmd-delete"), 200);
}

TEST(a_closed_connection_is_gone_before_the_next_command_of_another)
{
    expect_status(library_run(PHEANSTALK, "close", address_of(test_server_start(""))), 0);
}

TEST_EACH(a_job_that_kills_its_workers_ends_in_the_dead_letter_tube, LIBRARIES)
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
        expect_status(library_run(_i, "work", address_of(server)), 70);
        await_field(admin, "stats-job 1", "state", "ready");
    }
    expect_field(admin, "stats-job 1", "tube", "mail-failed");
    expect_field(admin, "stats-job 1", "reserves", "3");

    struct test_run survivor = library_run(_i, "work", address_of(server));
    expect_status(survivor, 0);
    ck_assert_str_eq(survivor.out, "welcome\n");
}
