/* beanstalkctl policy, and the policies in a dump. */
#include "ctl/run.h"

TEST(policies_are_set_shown_and_cleared)
{
    struct test_client *client = aim_at_new_server("");

    expect_output("$ctl policy a max-attempts=3 backoff 250ms dead-letter=007 ttl=1h30m unique=on",
                  "");
    expect_field(client, "stats-policy a", "ttl", "5400");
    assert_contains(output_of(NULL, "$ctl policy a"), "\nttl           90m\nunique        on\n");
    assert_contains(output_of(NULL, "$ctl policy a max-attempts=off; $ctl policy a --json"),
                    "\"max-attempts\": null, \"dead-letter\": \"007\", \"backoff\": 0.25,");
}

static const char *const bad_settings[][2] = {
    {"speed=1", "speed"},
    {"ttl=0", "ttl"},
    {"rate=0.5", "rate"},
    {"dead-letter=b", "cycle"},
};

TEST_EACH(one_bad_setting_changes_nothing, ROWS(bad_settings))
{
    aim_at_new_server("");
    expect_output("$ctl policy b dead-letter=a", "");
    expect_failure(test_format("$ctl policy a max-attempts=3 %s max-jobs=1", bad_settings[_i][0]),
                   2, bad_settings[_i][1]);
    expect_failure(
        "echo '{\"tube\":\"a\",\"policy\":{\"max-jobs\":1,\"rate\":5,\"dead-letter\":\"b\"}}' |"
        "$ctl restore",
        1, "line 1: cannot set the policy");
    expect_output("$ctl policy", "b dead-letter=a\n");
}

static struct test_client *server_with_old_jobs(void)
{
    struct test_client *client = aim_at_new_server("");

    put_jobs(client, 3, 1);
    test_sleep(0.02);
    return client;
}

static const char *const ttl_and_dead_letter[] = {
    "$ctl policy default ttl=10ms dead-letter=d",
    "echo '{\"tube\":\"default\",\"policy\":{\"ttl\":0.01,\"dead-letter\":\"d\"}}' | $ctl restore",
    "echo default ttl=10ms dead-letter=d | $ctl policy -f - -y",
};

TEST_EACH(a_ttl_is_never_set_before_its_dead_letter_tube, ROWS(ttl_and_dead_letter))
{
    struct test_client *client = server_with_old_jobs();

    output_of(NULL, ttl_and_dead_letter[_i]);
    await_field(client, "stats-tube d", "current-jobs-ready", "3");
}

static const char *const ttl_alone[] = {
    "$ctl policy default ttl=10ms",
    "$ctl policy 'def*' ttl=10ms",
    "echo '{\"tube\":\"default\",\"policy\":{\"ttl\":0.01}}' | $ctl restore",
    "echo default ttl=10ms | $ctl policy --file -",
};

TEST_EACH(a_ttl_that_deletes_jobs_says_how_many_and_needs_a_yes, ROWS(ttl_alone))
{
    struct test_client *client = server_with_old_jobs();
    struct test_run run = test_run(NULL, "%s", ttl_alone[_i]);

    assert_contains(run.err, "deletes 3 waiting jobs");
    ck_assert_int_ne(run.status, 0);
    expect_output("$ctl policy; $ctl policy 'd*' ttl=1h", "");
    expect_field(client, "stats", "current-jobs-ready", "3");
    output_of(NULL, test_format("%s --yes", ttl_alone[_i]));
    await_field(client, "stats", "current-jobs-ready", "0");
}

#define POLICIES                                                                                   \
    "007 max-attempts=5 dead-letter=1e3 backoff=1500ms ttl=7d\n"                                   \
    "mail rate=20/60 max-crashes=2 burst=5 lanes=on\n"                                             \
    "mail/* max-jobs=9 max-reserved=1 weight=2\n"

TEST(the_listing_is_a_file_that_gives_the_same_policies)
{
    aim_at_new_server("");
    output_of(POLICIES, "$ctl policy --file - --yes");
    expect_output("$ctl policy | LC_ALL=C sort", POLICIES);
    expect_output("$ctl policy | $ctl policy --file -", "nothing to change\n");
    assert_contains(output_of(NULL, "$ctl policy --json"), "\"mail/*\": {\"max-jobs\": 9,");

    const char *dump = output_of(NULL, "$ctl dump");
    aim_at_new_server("");
    ck_assert_str_eq(output_of(dump, "$ctl restore; $ctl policy | LC_ALL=C sort"),
                     "restored 0 jobs\n" POLICIES);
}

TEST(a_file_is_applied_after_its_difference_is_shown)
{
    const char *difference = "TUBE  KEY      FROM  TO\n"
                             "a     backoff  5m    1h\n"
                             "a     rate     5     off\n";

    aim_at_new_server("");
    expect_output("$ctl policy a backoff=5m rate=5", "");
    ck_assert_str_eq(output_of("a backoff=1h\n", "$ctl policy -f - --dry-run"), difference);
    expect_failure("echo a backoff=1h | $ctl policy -f -", 2, "needs --yes");
    expect_failure("printf 'a rate=1\\nb rate=x\\n' | $ctl policy -f - -y", 1, "line 2: ");
    expect_failure("yes '#' | $ctl policy -f - -y", 1, "bigger than 1 MiB");
    expect_failure("$ctl policy -f /dev/null -y", 1, "is empty");
    expect_failure("$ctl policy -f no-such-file", 1, "cannot read no-such-file");
    expect_output("$ctl policy", "a backoff=5m rate=5\n");
    output_of("b rate=1\n", "$ctl policy -f - -y --merge");
    expect_output("$ctl policy | LC_ALL=C sort", "a backoff=5m rate=5\nb rate=1\n");
    output_of("\357\273\277# Ours\r\na backoff=1h\r\n", "$ctl policy -f - -y");
    expect_output("$ctl policy", "a backoff=1h\n");
}

TEST(among_many_restored_policies_only_the_bad_ones_are_left_out)
{
    aim_at_new_server("");
    struct test_run run =
        test_run(NULL, "seq -f '{\"tube\":\"t%%g\",\"policy\":{\"rate\":5,\"max-jobs\":9}}' 2500 |"
                       "sed '7s/:9/:0/; 1000s/rate/speed/; 1500s/5,/\"5#\",/' | $ctl restore");

    assert_contains(run.err, "line 7: cannot set the policy: '0' is no value for max-jobs");
    assert_contains(run.err, "line 1000: cannot set the policy: 'speed'");
    assert_contains(run.err, "line 1500: \"rate\" must be");
    ck_assert_int_eq(occurrences(run.err, "\n"), 3);
    ck_assert_int_eq(run.status, 1);
    expect_output("$ctl policy | sed 's/^t[0-9]*//' | uniq -c | tr -s ' '",
                  " 2497 max-jobs=9 rate=5\n");
}

TEST(a_restored_limit_is_in_force_before_the_jobs_arrive)
{
    put_jobs(aim_at_new_server(""), 2, 1);
    const char *dump = output_of(NULL, "$ctl policy default max-reserved=1 max-jobs=1; $ctl dump");
    struct test_server *server = aim_at(test_server_start(""));
    struct test_client *observer = dial(server);

    start_waiting(dial(server), observer, 1);
    start_waiting(dial(server), observer, 2);
    ck_assert_str_eq(output_of(dump, "$ctl restore"), "restored 2 jobs\n");
    expect_field(observer, "stats", "current-jobs-reserved", "1");
    expect_field(observer, "stats-policy default", "max-jobs", "1");
}

TEST(a_unique_tube_drops_no_restored_job)
{
    struct test_client *client = aim_at_new_server("");

    ask(client, "set-policy a unique on", "POLICY_SET");
    ck_assert_str_eq(output_of("{\"tube\":\"a\",\"body\":\"x\"}\n{\"tube\":\"a\",\"body\":\"x\"}\n"
                               "{\"tube\":\"a\",\"state\":\"buried\",\"body\":\"x\"}\n",
                               "$ctl restore"),
                     "restored 3 jobs\n");
    expect_state(client, 1, "ready");
    expect_state(client, 3, "buried");
}
