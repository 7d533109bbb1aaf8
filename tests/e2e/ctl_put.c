/* beanstalkctl put, and what all its commands share. */
#include "ctl/run.h"

#include <fcntl.h>

TEST(put_takes_a_body_and_settings)
{
    struct test_client *client = aim_at_new_server("");

    expect_output("$ctl put mail 'a b' --pri 7 --delay 5m --ttr 1500ms", "1\n");
    expect_body(client, 1, "a b");
    expect_job(client, 1, "tube", "mail");
    expect_job(client, 1, "pri", "7");
    expect_job(client, 1, "delay", "300");
    expect_job(client, 1, "ttr", "2");
    expect_output("$ctl --json put mail -- -1", "{\"id\": 2}\n");
    expect_body(client, 2, "-1");
}

TEST(standard_input_goes_in_and_comes_out_byte_for_byte)
{
    aim_at_new_server("");
    expect_output("printf 'a\\0\\377\\r\\n' | $ctl put a", "1\n");
    expect_output("$ctl show 1 --body | od -An -tx1", " 61 00 ff 0d 0a\n");
}

TEST(a_closed_stream_is_not_mistaken_for_the_connection)
{
    struct test_client *client = aim_at_new_server("");

    put_job(client, "a");
    expect_output("yes 'delete 1\r' | head -n 2000 | $ctl put a", "2\n");
    expect_failure("$ctl show 2 --body >&-", 1, "cannot write the output");
    expect_failure("$ctl put a <&-", 1, "cannot read the input: bad file descriptor");
    expect_state(client, 1, "ready");
}

TEST(a_key_makes_put_safe_to_repeat_and_says_so)
{
    struct test_client *client = aim_at_new_server("");

    expect_output("$ctl put a x --key k:5m", "1\n");
    bury_job(client, 1);
    expect_notice("$ctl put a y --key k", "1\n",
                  "added nothing: the key belongs to job 1, which is buried");
    ask(client, "delete 1", "DELETED");
    expect_notice("$ctl put a z --key k --json", "{\"id\": 1, \"existing\": \"deleted\"}\n",
                  "added nothing");
}

TEST(a_put_that_a_unique_tube_drops_says_so)
{
    ask(aim_at_new_server(""), "set-policy a unique on", "POLICY_SET");
    expect_output("$ctl put a 1; $ctl put a 2", "1\n2\n");
    expect_notice("$ctl put a 2", "2\n", "added nothing: the tube is unique");
    expect_notice("printf '1\\n3\\n3\\n4\\n' | $ctl put a --lines", "put 2 jobs\n",
                  "2 lines added nothing");
}

TEST(nul_separated_jobs_go_in_exactly)
{
    struct test_client *client = aim_at_new_server("");

    expect_output("printf 'a\\nb\\r\\0\\0 c' | $ctl put a -0", "put 2 jobs\n");
    expect_body(client, 1, "a\nb\r");
    expect_body(client, 2, " c");
    expect_failure("(seq 30000; printf 'a\\0b\\nc\\n') | $ctl put a --lines", 1,
                   "line 30001: it holds NUL");
    expect_field(client, "stats", "total-jobs", "30002");
}

static const char *const two_lines[] = {
    "a\nb c\n", "a\nb c", "a\r\nb c\r\n", "a\r\nb c", "\357\273\277a\n\r\n\357\273\277b c\n\n",
};

TEST_EACH(lines_may_end_in_any_way, ROWS(two_lines))
{
    struct test_client *client = aim_at_new_server("");

    ck_assert_str_eq(output_of(two_lines[_i], "$ctl put a --lines"), "put 2 jobs\n");
    expect_body(client, 1, "a");
    expect_body(client, 2, "b c");
}

TEST(a_file_that_would_be_misread_is_refused)
{
    struct test_client *client = aim_at_new_server("");

    expect_failure("printf '\\377\\376a\\0\\n\\0' | $ctl put a --lines", 1, "UTF-16");
    expect_failure("printf 'a\\nb\\n' | iconv -t UTF-16BE | $ctl put a --lines", 1, "UTF-16");
    expect_failure("printf '\\345\\145\\n\\0' | $ctl put a --lines", 1, "UTF-16");
    expect_failure("find src -print0 | $ctl put a --lines", 1, "put -0");
    expect_failure("printf 'a\\rb\\r' | $ctl put a --lines", 1, "CR alone");
    expect_failure("printf '\\050\\265\\057\\375a' | $ctl put a --lines", 1, "zstdcat");
    expect_failure("printf '\\3757zXZ\\0' | $ctl restore", 1, "xzcat");
    expect_field(client, "stats", "total-jobs", "0");
}

TEST(many_lines_go_in_in_order)
{
    struct test_client *client = aim_at_new_server("");

    expect_output("seq 100000 | $ctl put a --lines", "put 100000 jobs\n");
    for (int id = 1; id <= 100000; id += 9091)
        expect_body(client, id, test_format("%d", id));
}

static struct background put_a_line_and_a_half(struct test_client *client, int *input)
{
    int ends[2];

    ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);
    struct background put = start_background("$ctl put a --lines", ends[0]);
    ck_assert_int_eq(write(ends[1], "a\nb", 3), 3);
    await_field(client, "stats", "total-jobs", "1");
    *input = ends[1];
    return put;
}

TEST(a_line_goes_in_without_waiting_for_the_next)
{
    struct test_client *client = aim_at_new_server("");
    int input;
    struct background put = put_a_line_and_a_half(client, &input);

    close(input);
    ck_assert_int_eq(test_wait(put.pid), 0);
    expect_body(client, 2, "b");
}

TEST(a_signal_ends_the_wait_for_input_and_leaves_half_a_line_out)
{
    struct test_client *client = aim_at_new_server("");
    int input;
    struct background put = put_a_line_and_a_half(client, &input);

    kill(put.pid, SIGTERM);
    ck_assert_int_eq(test_wait(put.pid), 128 + SIGTERM);
    assert_contains(log_of(put), "stopped reading after line 1\nput 1 job\n");
}

TEST(an_oversized_line_is_named_and_the_rest_go_in)
{
    struct test_client *client = aim_at_new_server("-z 10");
    struct test_run run =
        test_run(test_format("0123456789\r\n%s\nz\n", repeated('x', 300000)), "$ctl put a --lines");

    ck_assert_int_eq(run.status, 1);
    ck_assert_str_eq(run.out, "put 2 jobs\n");
    assert_contains(run.err, "line 2: the job is bigger");
    expect_body(client, 2, "z");
    expect_failure("yes | $ctl put a", 1, "limit of 10 bytes");
}

TEST(a_full_tube_stops_an_endless_input)
{
    struct test_client *client = aim_at_new_server("");

    ask(client, "set-policy a max-jobs 5", "POLICY_SET");
    struct test_run run = test_run(NULL, "yes | $ctl put a --lines");
    ck_assert_int_eq(run.status, 1);
    ck_assert_str_eq(run.out, "put 5 jobs\n");
    assert_contains(run.err, "lines 6 to ");
    assert_contains(run.err, "stopped reading after line ");
}

TEST(a_lost_server_leaves_an_account)
{
    struct test_server *server = aim_at(test_server_start(""));
    struct background put = start_background("sh -c 'yes | $ctl put a --lines'", test_capture(""));
    struct test_client *client = dial(server);

    AWAIT(ask_number(client, "stats", "total-jobs") > 0);
    test_server_kill(server);
    ck_assert_int_eq(test_wait(put.pid), 1);
    assert_contains(log_of(put), "lost the connection to 127.0.0.1:");
    assert_contains(log_of(put), "may or may not have gone in");
}

TEST(a_server_that_is_absent_or_silent_is_named)
{
    struct test_server *server = aim_at(test_server_start(""));
    int port = test_port();

    expect_failure(test_format("$ctl -s 127.0.0.1:%d tubes", port), 1,
                   test_format("cannot connect to 127.0.0.1:%d: connection refused\n", port));
    test_server_freeze(server);
    expect_failure("$ctl tubes --timeout 50ms", 1, "no answer from 127.0.0.1:");
    test_server_thaw(server);
}

TEST(a_server_at_its_connection_limit_is_named)
{
    ask(aim_at_new_server("--max-connections 1"), "list-tube-used", "USING default");
    expect_failure("$ctl tubes", 1, "no room for another connection");
}

TEST(a_unix_socket_will_do)
{
    const char *path = test_format("%s/socket", test_directory());

    aim_at(test_server_launch(test_format("$BUILD/beanstalkd -l unix:%s", path), 0));
    struct test_client *client = dial_unix(path);
    expect_output(test_format("BEANSTALKD_TLS_CA=x $ctl put a x -s unix:%s", path), "1\n");
    expect_body(client, 1, "x");
}

static const struct {
    const char *arguments, *message;
} mistakes[] = {
    {"", "usage: beanstalkctl"},
    {"putt", "unknown command 'putt'"},
    {"put", "usage: beanstalkctl put"},
    {"put 'a b' x", "not a tube name"},
    {"put a x --pri", "--pri needs a value"},
    {"put a x --pri 4294967296", "from 0 to 4294967295"},
    {"put a x --delay soon", "such as 90"},
    {"put a x --key 'k 1'", "not a key"},
    {"put a x --lines", "takes no BODY"},
    {"put a x --yes", "--yes does not go with put"},
    {"put a x --token secret", "other users can see arguments"},
    {"put a x --nope", "unknown option --nope"},
    {"put a x -s a:b", "not an address"},
    {"work a sh -c true", "put -- before"},
    {"jobs a lost", "not a state"},
    {"kick a ready", "[buried|delayed]"},
    {"move a a", "already in a"},
    {"delete 1 x", "'x' is not an id"},
    {"flush a", "needs --yes"},
    {"flush a -y --match ''", "not empty"},
    {"flush a -y --match x --match y", "only once"},
    {"flush a reserved -y --match x", "that workers hold"},
    {"retry 1 2", "ids need --job"},
    {"retry --job 1 --match x", "--match does not go with ids"},
    {"put a x --group 'g 1'", "not a group"},
    {"put a x --concurrency-key k:0", "from 1 to"},
    {"work a b --", "needs a command"},
    {"policy 'a*b' rate=5", "not a tube name"},
    {"policy a --file x", "takes no TUBE"},
    {"policy a 'rate=5 6'", "one word"},
    {"policy a ttl=soon", "such as 90"},
    {"policy a rate", "needs a value"},
};

TEST_EACH(a_mistake_is_explained_before_connecting, ROWS(mistakes))
{
    aim_at(&(struct test_server){.port = test_port()});
    expect_failure(test_format("$ctl %s", mistakes[_i].arguments), 2, mistakes[_i].message);
}

TEST(the_manual_has_every_command_and_option)
{
    aim_at(&(struct test_server){.port = test_port()});
    expect_output("commands=$($ctl help | sed -n 's/^  \\([a-z]\\+\\) .*/\\1/p');"
                  "for c in $commands; do $ctl help $c | grep -o -- ' --[a-z-]\\+'; done |"
                  "sed 's/ -/Fl /' | sort -u | while read -r option; do"
                  "  grep -q -- \"$option\" man/beanstalkctl.1 || echo $option; done;"
                  "for c in $commands; do grep -q \"Cm.* $c\" man/beanstalkctl.1 || echo $c; done;"
                  "echo $commands | wc -w",
                  "29\n");
}

static const struct {
    const char *line, *offered;
} completions[] = {
    {"re", "retry\nresume\nrestore\n"},       {"jobs ma", "ma\\$\\(x\\)\nmail\n"},
    {"kick -n 5 mail ", "buried\ndelayed\n"}, {"retry --match x mail b", "buried\n"},
    {"retry mail --dr", "--dry-run\n"},       {"work default mai", "mail\n"},
    {"work a b -- printen", "printenv\n"},    {"wait default mai", "mail\n"},
    {"work a --un", "--until-empty\n"},       {"policy mail back", "backoff=\nbackoff-max=\n"},
};

TEST_EACH(bash_completes, ROWS(completions))
{
    aim_at_new_server("");
    expect_output("$ctl put mail x; $ctl put 'ma$(x)' x", "1\n2\n");
    setenv("COMP_LINE", test_format("beanstalkctl %s", completions[_i].line), true);
    const char *offered =
        output_of(NULL, "bash -c '. src/ctl/completion/beanstalkctl; COMP_POINT=99;"
                        "_beanstalkctl $ctl; printf \"%s\\n\" \"${COMPREPLY[@]}\"' | uniq");
    ck_assert_str_eq(offered, completions[_i].offered);
}
