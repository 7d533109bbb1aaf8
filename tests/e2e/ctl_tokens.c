/* beanstalkctl against a server that wants tokens. */
#include "access.h"
#include "ctl/run.h"

TEST(a_token_comes_from_the_environment_or_a_file)
{
    aim_at(start_with_tokens(""));
    expect_output("BEANSTALKD_TOKEN=" CLIENT_TOKEN " $ctl put a x", "1\n");
    setenv("file", token_file("\357\273\277# mine\r\n  # and yours\r\n\r\n " ADMIN_TOKEN " \r\n"),
           true);
    expect_output("BEANSTALKD_TOKEN=wrong $ctl flush a -y --token-file $file", "deleted 1 job\n");
    expect_output("BEANSTALKD_TOKEN_FILE=$file $ctl drain", "");
}

static const struct {
    const char *token, *command, *message;
} refusals[] = {
    {"", "$ctl tubes", "permission denied"},
    {"", "echo x | $ctl put a --lines", "line 1: permission denied"},
    {"a-secret-that-is-wrong", "$ctl tubes", "the token was not accepted"},
    {"a-secret\r\ndrain", "$ctl tubes", "must hold the token alone"},
    {"a-secret\302\240", "$ctl tubes", "such as a no-break space"},
    {OBSERVER_TOKEN, "$ctl put a x", "permission denied"},
    {OBSERVER_TOKEN, "$ctl work a -- true", "permission denied"},
    {CLIENT_TOKEN, "$ctl put default x; $ctl flush default -y", "permission denied"},
    {"", "echo admin a-secret | $ctl tubes --token-file /dev/stdin", "must hold the token alone"},
    {"", "$ctl tubes --token-file /dev/null", "holds no token"},
    {"", "$ctl tubes --token-file no-such-file", "cannot read no-such-file"},
};

TEST_EACH(a_refusal_is_explained_without_the_token, ROWS(refusals))
{
    aim_at(start_with_tokens(""));
    setenv("BEANSTALKD_TOKEN", refusals[_i].token, true);
    struct test_run run = test_run(NULL, "%s", refusals[_i].command);

    ck_assert_int_eq(run.status, 1);
    assert_contains(run.err, refusals[_i].message);
    ck_assert_ptr_null(strstr(run.err, "a-secret"));
}

TEST(an_observer_can_dump_and_a_client_can_work)
{
    put_one_in_each_state(log_in(dial(aim_at(start_with_tokens(""))), ADMIN_TOKEN));
    expect_output("BEANSTALKD_TOKEN=" OBSERVER_TOKEN " $ctl dump | grep -c body", "4\n");
    expect_output("BEANSTALKD_TOKEN=" CLIENT_TOKEN " $ctl work default --until-empty -- cat", "a");
}

TEST(lines_after_a_refused_use_are_known_not_to_have_gone_in)
{
    aim_at(start_with_tokens(""));
    struct test_run run = test_run("a\nb\nc\n", "$ctl put a --lines");

    assert_contains(run.err, "lines 1 to 3: permission denied");
    ck_assert_ptr_null(strstr(run.err, "may or may not"));
    ck_assert_str_eq(run.out, "put 0 jobs\n");
}
