/* Each tests/store/format-* directory must open in every later release. Never write one again. */
#include "log_steps.h"

static struct test_server *start_on_fixture(int format, const char *flags)
{
    const char *directory = test_directory();
    ck_assert_int_eq(test_run(NULL, "cp tests/store/format-%d/* %s", format, directory).status, 0);
    return start_on(directory, test_format("-s 4096 %s", flags));
}

TEST(opens_a_directory_of_format_1)
{
    struct test_client *client = dial(start_on_fixture(1, ""));

    ask(client, "peek 1", "NOT_FOUND");
    ask(client, "put 0 0 60 1 idp:gone\r\na", "INSERTED 1 DELETED");
    ask(client, "put 0 0 60 1 idp:here\r\na", "INSERTED 2 READY");
    expect_job(client, 2, "pri", "4000000000");
    expect_job(client, 2, "ttr", "7");
    expect_state(client, 3, "delayed");
    expect_job(client, 3, "delay", "4000000000");
    expect_job(client, 3, "releases", "1");
    ask(client, "peek-buried", "FOUND 5 4\r\nfive");
    expect_state(client, 4, "buried");
    expect_job(client, 4, "kicks", "1");
    expect_job(client, 4, "buries", "2");
    expect_job(client, 6, "tube", "mail");
    expect_state(client, 6, "ready");
    ask(client, "peek 7", test_format("FOUND 7 9000\r\n%s", repeated('x', 9000)));
    ask(client, "peek 8", "NOT_FOUND");
    expect_field(client, "stats-tube mail", "pause", "4000000000");
    expect_field(client, "stats-policy mail", "max-attempts", "3");
    expect_field(client, "stats-policy mail", "dead-letter", "failed");
    expect_field(client, "stats-policy mail", "backoff", "1.5");
    ck_assert_int_eq(put_job(client, "next"), 9);
}

/* `lines` has a | for each line break. */
static void expect_lines(struct test_client *client, const char *command, const char *lines)
{
    const char *reply = ask_body(client, command);
    char *rest = test_format("%s", lines);
    for (const char *line; (line = strsep(&rest, "|"));)
        assert_contains(reply, test_format("\n%s\n", line));
}

/* What tests/store/format-2.commands has made. */
static const struct {
    int id;
    const char *body, *lines;
} format_2_jobs[] = {
    {2, "two", "tube: default|state: ready|pri: 4000000000|ttr: 7|key: here|key-lasts: 4000000000"},
    {3, "three",
     "state: delayed|pri: 9|delay: 4000000000|reserves: 1|releases: 1|attempts: 1|"
     "cause: released|note: \"try café\""},
    {4, "four", "state: buried|pri: 3|reserves: 2|buries: 2|kicks: 1|attempts: 1|cause: buried"},
    {5, "five", "state: buried|pri: 2|reserves: 1|buries: 1|kicks: 0"},
    {6, "six", "tube: moved|state: ready"},
    {8, "eight", "tube: failed|state: ready|origin: tried|attempts: 1|cause: released"},
    {9, "nine", "state: reserved|connection: 0|concurrency-key: account|concurrency-limit: 1"},
    {10, "ten", "state: ready|concurrency-key: account|blocked-by: concurrency-key"},
    {11, "eleven", "state: ready|group: first|concurrency-key: wide|concurrency-limit: 3"},
    {12, "twelve", "state: delayed|group: second|after: first|blocked-by: group"},
    {13, "thirteen", "state: delayed|after: second|blocked-by: group"},
    {15, "fifteen", "tube: grouped|state: buried|cause: group-failed"},
    {16, "sixteen",
     "state: buried|pri: 5|reserves: 300|timeouts: 2|releases: 3|buries: 4|kicks: 5|attempts: 6|"
     "crashes: 1|origin: elsewhere|cause: timeout|failed-by: \"192.0.2.1:4000\"|note: \"note\""},
    {18, "seventeen", "tube: slow|state: ready|reserves: 0|blocked-by: rate"},
    {19, "eighteen", "tube: slow|state: ready|blocked-by: rate"},
    {20, "nineteen", "tube: mail/acme|state: ready|blocked-by: pause"},
};

static void expect_jobs_of_format_2(struct test_client *client)
{
    for (size_t i = 0; i < ROWS(format_2_jobs); i++) {
        int id = format_2_jobs[i].id;
        const char *body = format_2_jobs[i].body;
        ask(client, test_format("peek %d", id),
            test_format("FOUND %d %zu\r\n%s", id, strlen(body), body));
        expect_lines(client, test_format("describe-job %d", id), format_2_jobs[i].lines);
    }
    ask(client, "peek 7", test_format("FOUND 7 9000\r\n%s", repeated('x', 9000)));
    expect_lines(client, "stats",
                 "current-jobs-ready: 9|current-jobs-reserved: 1|current-jobs-delayed: 3|"
                 "current-jobs-buried: 4");
    ask(client, "peek-buried", "FOUND 5 4\r\nfive");
    ck_assert_ptr_null(strstr(ask_body(client, "describe-job 4"), "note:"));
    ck_assert_int_gt(ask_number(client, "stats-job 3", "time-left"), 2000000000);
    ck_assert_int_ge(ask_number(client, "describe-job 16", "failed-ago") -
                         ask_number(client, "describe-job 16", "age"),
                     9);
}

static void expect_policies_of_format_2(struct test_client *client)
{
    expect_lines(client, "stats-policy mail",
                 "max-attempts: 3|max-crashes: 2|dead-letter: failed|backoff: 1.5|backoff-max: 90|"
                 "max-jobs: 1000|max-reserved: 4|rate: 100/60|burst: 5|ttl: 4000000000|unique: on|"
                 "lanes: on");
    expect_lines(client, "stats-policy mail/acme", "weight: 7|max-attempts: 3");
    expect_lines(client, "stats-policy slow", "rate: 1/4000000000");
    expect_lines(client, "stats-policy filed", "max-jobs: 5");
    expect_lines(client, "stats-tube mail", "pause: 4000000000|current-jobs-ready: 1");
    ask(client, "stats-tube cleared", "NOT_FOUND");
}

/* The second time, all is read from the copies that this release's compaction has made. */
TEST_EACH(opens_a_directory_of_format_2, 2)
{
    struct test_server *server = start_on_fixture(2, "--policy-file tests/store/format-2.policies");
    struct test_client *client = dial(server);
    if (_i == 0) {
        /* The fixture's server was killed, so on any later boot a range of ids is skipped. */
        long id = put_job(client, "next");
        ck_assert_int_ge(id, 22);
        ask(client, test_format("delete %ld", id), "DELETED");
    } else {
        churn(server);
        client = crash(server);
    }
    expect_jobs_of_format_2(client);
    expect_policies_of_format_2(client);

    ask(client, "put 0 0 60 1 idp:gone\r\na", "INSERTED 1 DELETED");
    ask(client, "put 0 0 60 1 idp:here\r\na", "INSERTED 2 READY");
    ask(client, "use imported", "USING imported");
    ask(client, "put 0 0 60 1 idp:remembered\r\na", "INSERTED 17 DELETED");
    ask(client, "use mail/acme", "USING mail/acme");
    ask(client, "put 0 0 60 8\r\nnineteen", "INSERTED 20");

    ask(client, "delete 11", "DELETED");
    expect_state(client, 12, "ready");
    expect_state(client, 13, "delayed");
    /* A dead letter's attempts start again. */
    ask(client, "reserve-job 8", "RESERVED 8 5\r\neight");
    expect_lines(client, "describe-job 8", "attempts: 0");
}

TEST(format_2_knows_which_policies_came_from_the_file)
{
    const char *empty = test_format("%s/policies", test_directory());
    ck_assert_int_eq(test_run(NULL, ": >%s", empty).status, 0);
    struct test_client *client = dial(start_on_fixture(2, test_format("--policy-file %s", empty)));
    ask(client, "stats-tube filed", "NOT_FOUND");
    expect_lines(client, "stats-policy tried", "max-attempts: 1|dead-letter: failed");
}
