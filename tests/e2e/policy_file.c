/* --policy-file, and the log's lines about jobs that policies give up on. */
#include "access.h"

struct configured {
    struct test_server *server;
    struct test_client *client;
    const char *path;
};

static const char *policy_file(const char *text)
{
    const char *path = test_format("%s/policies", test_directory());

    write_private_file(path, text);
    return path;
}

static struct configured start_with(const char *text, const char *flags)
{
    const char *path = policy_file(text);
    struct test_server *server = test_server_start(test_format("--policy-file %s %s", path, flags));

    return (struct configured){server, dial(server), path};
}

static void expect_policy(struct test_client *client, const char *tube, const char *key,
                          const char *value)
{
    expect_field(client, test_format("stats-policy %s", tube), key, value);
}

static const char *const spellings[] = {
    "# Mail\nmail max-attempts=3 backoff=2m\n\nmail/* max-reserved=1  # each customer\n",
    "\xEF\xBB\xBFmail\tmax-attempts=3 backoff=120 \r\nmail/* max-reserved=1",
};

TEST_EACH(the_file_applies_before_the_first_command, ROWS(spellings))
{
    struct test_client *client = start_with(spellings[_i], "").client;

    expect_policy(client, "mail", "max-attempts", "3");
    expect_policy(client, "mail", "backoff", "120");
    ask(client, "use mail/acme", "USING mail/acme");
    expect_policy(client, "mail/acme", "max-reserved", "1");
}

TEST_EACH(a_key_taken_out_of_the_file_is_cleared_and_no_other, 2)
{
    struct configured it =
        start_with("mail max-attempts=3 ttl=1h\n", test_format("-b %s", test_directory()));

    ask(it.client, "set-policy mail max-jobs 9", "POLICY_SET");
    write_private_file(it.path, "mail max-attempts=4\n");
    if (_i) {
        test_server_kill(it.server);
        test_server_restart(it.server);
        it.client = dial(it.server);
    } else {
        reload(it.server, "applied the policies");
    }
    expect_policy(it.client, "mail", "max-attempts", "4");
    expect_policy(it.client, "mail", "ttl", "off");
    expect_policy(it.client, "mail", "max-jobs", "9");
}

TEST(a_ttl_that_was_taken_out_while_the_server_was_down_deletes_nothing)
{
    struct configured it = start_with("t* ttl=2\n", test_format("-b %s", test_directory()));

    /* More tubes than the change visits in one slice. */
    for (int i = 0; i < 1200; i++)
        say(it.client, "use t%d\r\nput 0 0 60 1\r\nx", i);
    for (int i = 0; i < 2 * 1200; i++)
        hear(it.client);
    test_server_kill(it.server);
    write_private_file(it.path, "");
    test_sleep(2.1);
    test_server_restart(it.server);
    expect_field(dial(it.server), "stats", "current-jobs-ready", "1200");
}

/* What follows a good first line, and what the error says after the file's name. */
static const char *const mistakes[][2] = {
    {"mail ttl=soon\n", ", line 2: "},
    {"# comment\r\nmail colour=red\r\n", ", line 3: "},
    {"-mail ttl=1\n", ", line 2: "},
    {"a dead-letter=b\nb dead-letter=a\n", ", line "},
};

TEST_EACH(a_bad_file_stops_a_start_and_changes_nothing_on_sighup, ROWS(mistakes))
{
    struct configured it = start_with("mail max-attempts=3\n", "");
    const char *error = test_format("%s%s", it.path, mistakes[_i][1]);

    expect_policy(it.client, "mail", "max-attempts", "3");
    write_private_file(it.path, test_format("mail max-attempts=4\n%s", mistakes[_i][0]));
    reload(it.server, "kept the old policies");
    assert_contains(test_server_log(it.server), error);
    expect_policy(it.client, "mail", "max-attempts", "3");
    expect_no_start(test_format("--policy-file %s", it.path), error);
    expect_no_start(test_format("--check --policy-file %s", it.path), error);
}

TEST(a_missing_file_is_not_an_empty_one)
{
    struct configured it = start_with("mail max-attempts=3\n", "");

    expect_policy(it.client, "mail", "max-attempts", "3");
    ck_assert_int_eq(test_run(NULL, "$BUILD/beanstalkd --check --policy-file %s", it.path).status,
                     0);
    remove(it.path);
    reload(it.server, "kept the old policies");
    expect_policy(it.client, "mail", "max-attempts", "3");
    expect_no_start(test_format("--policy-file %s", it.path), "No such file");
}

static const char *const fates[][2] = {
    {"default max-attempts=1", "job 1 in default: buried (cause: released)"},
    {"default max-attempts=1 dead-letter=dead",
     "job 1 in default: dead-lettered to dead (cause: released)"},
};

TEST_EACH(an_exhausted_job_is_logged, ROWS(fates))
{
    struct configured it = start_with(fates[_i][0], "");

    reserve_job(it.client, put_job(it.client, "x"));
    say(it.client, "release 1 0 0");
    test_server_await_log(it.server, fates[_i][1]);
}

TEST(a_flood_of_expiries_is_counted_in_a_few_lines)
{
    struct configured it = start_with("", "");

    put_jobs(it.client, 5000, 1);
    ask(it.client, "set-policy default ttl 1", "POLICY_SET");
    await_field(it.client, "stats", "current-jobs-ready", "0");
    test_server_stop(it.server);
    assert_contains(test_server_log(it.server), " in default: deleted (cause: expired)");
    assert_contains(test_server_log(it.server), "0 dead-lettered, 0 buried, 4990 deleted");
}
