/* Malformed input gets exactly one error, changes nothing, and the next command works. */
#include "steps.h"

static void expect_in_step(struct test_client *client)
{
    ask(client, "list-tube-used", "USING default");
}

static const char *const malformed[] = {
    /* standard commands */
    "put",
    "put 0 0 60",
    "put 0 0 60 x",
    "put 0 0 60 -1",
    "put 0 0 60 4294967296",
    "use",
    "use ",
    "use a b",
    "use a ",
    "watch",
    "ignore",
    "reserve 1",
    "reserve ",
    "reserve-with-timeout",
    "reserve-with-timeout 1x",
    "reserve-job",
    "delete",
    "delete x",
    "delete 1 ",
    "delete 1 2",
    "delete -1",
    "delete +1",
    "delete 18446744073709551617",
    "release 3 0",
    "release 3 4294967296 0",
    "release 3 0 4294967296",
    "bury 3",
    "bury 3 -1",
    "touch",
    "peek",
    "peek-ready 1",
    "kick",
    "kick 1x",
    "kick 18446744073709551616",
    "kick-job",
    "stats x",
    "stats-job",
    "stats-tube",
    "stats-tube -a",
    "list-tubes x",
    "pause-tube default",
    "pause-tube default x",
    "quit now",
    /* fractions */
    "release 3 0 0.0001",
    "release 3 0 .",
    "release 3 0 1e3",
    "release 3 0.5 0",
    "reserve-with-timeout 0,5",
    "pause-tube default 1.2.3",
    /* operating */
    "list-jobs default ready",
    "list-jobs default asleep 1",
    "list-jobs default ready x",
    "list-jobs default ready 1 x",
    "scan-jobs",
    "scan-jobs 1 x",
    "list-connections x",
    "close-connection",
    "close-connection x",
    "flush-tube",
    "flush-tube default all",
    "flush-tube default ready x",
    "kick-tube default 1",
    "kick-tube default ready 1",
    "kick-tube default reserved 1",
    "kick-tube default buried -1",
    "move-job 1",
    "move-job 1 -a",
    "move-jobs default a ready",
    "move-jobs default a asleep 1",
    "drain now",
    "undrain now",
    /* policies */
    "set-policy default",
    "set-policy default max-attempts",
    "set-policy default colour 1",
    "set-policy default max-attempts x",
    "set-policy default max-attempts -1",
    "set-policy default max-attempts 1.5",
    "set-policy default unique maybe",
    "set-policy default dead-letter -a",
    "set-policy default ttl soon",
    "set-policy a rate x",
    "stats-policy",
};

TEST(a_malformed_command_changes_nothing)
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    const char *before = test_format("%s", ask_body(client, "stats-tube default"));
    for (int i = 0; i < ROWS(malformed); i++) {
        ask(client, malformed[i], "BAD_FORMAT");
        ck_assert_str_eq(ask_body(client, "stats-tube default"), before);
    }
    expect_field(client, "stats", "current-tubes", "1");
    expect_field(client, "stats", "draining", "false");
}

static const char *const unknown[] = {"",      "frobnicate",  "quitter",  "statsx",
                                      "STATS", "reserve-all", "\xff\xfe", "delete1"};

static const char *const as_beanstalkd_takes[][2] = {
    {"\n\nlist-tube-used", "USING default"},
    {"reserve-with-timeout ", "TIMED_OUT"},
    {"reserve-with-timeout +0", "TIMED_OUT"},
    {"reserve-with-timeout -0.5", "TIMED_OUT"},
    {"reserve-with-timeout 0 ", "TIMED_OUT"},
    {"reserve-with-timeout 0.30000000000000004", "TIMED_OUT"},
    {"kick 1.0", "KICKED 1"},
    {"kick +1 ", "KICKED 1"},
    {"kick -1", "KICKED 2"},
    {"pause-tube  default 0", "PAUSED"},
};

TEST(sloppy_lines_that_beanstalkd_takes_work)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *producer = dial(server);

    for (int i = 0; i < 4; i++)
        bury_job(client, put_job(client, "x"));
    for (int i = 0; i < ROWS(as_beanstalkd_takes); i++)
        ask(client, as_beanstalkd_takes[i][0], as_beanstalkd_takes[i][1]);
    ask(client, "flush-tube default", "FLUSHED 4");
    say(client, "reserve-with-timeout -1\r\nquit ");
    await_field(producer, "stats", "current-waiting", "1");
    put_job(producer, "y");
    expect(client, "RESERVED 5 1\r\ny");
    expect_closed(client);
}

TEST(a_verb_must_match_exactly)
{
    struct test_client *client = dial_new_server("");

    for (int i = 0; i < ROWS(unknown); i++)
        ask(client, unknown[i], "UNKNOWN_COMMAND");
}

#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static const struct {
    const char *bytes;
    size_t size;
} badly_ended[] = {
    BYTES("stats\n"),      BYTES("peek 1\r2\r\n"), BYTES("peek 1\r\r\n"),
    BYTES("peek 1\0\r\n"), BYTES("\0\r\n"),
};

TEST(a_stray_line_feed_carriage_return_or_nul_is_one_error)
{
    struct test_client *client = dial_new_server("");

    for (int i = 0; i < ROWS(badly_ended); i++) {
        say_bytes(client, badly_ended[i].bytes, badly_ended[i].size);
        expect(client, "BAD_FORMAT");
        expect_in_step(client);
    }
}

/* `prefix`, then zeros and a 1, so that the line with its CRLF has `size` bytes. */
static const char *padded(const char *prefix, int size)
{
    return test_format("%s%0*d", prefix, size - (int)strlen(prefix) - 2, 1);
}

TEST(a_line_has_224_bytes_or_1024_for_an_added_command)
{
    struct test_client *client = dial_new_server("");

    ask(client, padded("peek ", 224), "NOT_FOUND");
    ask(client, padded("peek ", 225), "BAD_FORMAT");
    ask(client, padded("kick-tube default buried ", 1024), "KICKED 0");
    ask(client, padded("kick-tube default buried ", 1025), "BAD_FORMAT");
}

TEST(an_overlong_line_is_one_error_wherever_it_ends)
{
    struct test_client *client = dial_new_server("");

    for (int size = 225; size < 300000; size += size < 2100 ? 1 : size) {
        ask(client, test_format("%s\r\nlist-tube-used", padded("peek ", size)), "BAD_FORMAT");
        expect(client, "USING default");
    }
}

static const char *const malformed_puts[] = {
    "put 0 -1 60 8",     "put x 0 60 8",        "put 4294967296 0 60 8", "put 0 0 60 8 x",
    "put 0 0 60 8 idp:", "put 0 0 60 8 idp:-k", "put 0 0 60 8 idp:k:x",
};

TEST(the_body_of_a_malformed_put_is_not_run)
{
    struct test_client *client = dial_new_server("");

    put_job(client, "x");
    for (int i = 0; i < ROWS(malformed_puts); i++) {
        ask(client, test_format("%s\r\ndelete 1", malformed_puts[i]), "BAD_FORMAT");
        ask(client, "peek 1", "FOUND 1 1\r\nx");
    }
}

TEST(someone_who_mistypes_a_put_just_tries_again)
{
    struct test_client *client = dial_new_server("");

    ask(client, "put 0 -1 60 8", "BAD_FORMAT");
    ask(client, "put 0 0 60 1\r\nx", "INSERTED 1");
}

static const char *const web_requests[] = {"POST / HTTP/1.1", "GET /a?b HTTP/1.0", "PUT / HTTP/1.1",
                                           "Host: localhost"};

TEST_EACH(a_web_request_is_cut_off_and_logged, ROWS(web_requests))
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *browser = dial(server);

    put_job(client, "x");
    size_t logged = strlen(test_server_log(server));
    say(browser, "%s\r\n\r\ndelete 1", web_requests[_i]);
    expect_closed(browser);
    expect_state(client, 1, "ready");
    const char *news = test_server_log(server) + logged;
    assert_contains(news, "HTTP");
    ck_assert_str_eq(strchr(news, '\n'), "\n");
}
