/* The trace of -V -V, and the log's lines about destructive commands. */
#include "access.h"

TEST(the_trace_has_commands_and_replies_but_no_body_or_token)
{
    struct test_server *server = start_with_tokens("-V -V");
    struct test_client *worker = log_in(dial(server), CLIENT_TOKEN);
    struct test_client *producer = log_in(dial(server), ADMIN_TOKEN);

    start_waiting(worker, producer, 1);
    put_job(producer, "private");
    expect(worker, "RESERVED 1 7\r\nprivate");
    ask(producer, "atuh " ADMIN_TOKEN, "UNKNOWN_COMMAND");
    ask(producer, "auth " ADMIN_TOKEN " x", "BAD_FORMAT");
    ask(producer, "put 0 0 60 1\r\nabcprivate", "EXPECTED_CRLF");
    expect(producer, "UNKNOWN_COMMAND");
    ask_body(producer, "list-tubes");

    static const char *const lines[] = {
        "(none) > auth\n",           "(client) > reserve\n",      "(admin) > put 0 0 60 7\n",
        "(admin) < INSERTED 1\n",    "(client) < RESERVED 1 7\n", "(admin) > (a bad auth)\n",
        "(admin) < EXPECTED_CRLF\n", "(admin) < OK 14\n",
    };
    const char *log = test_server_log(server);
    for (int i = 0; i < ROWS(lines); i++)
        assert_contains(log, lines[i]);
    ck_assert_int_eq(occurrences(log, ") > "), occurrences(log, ") < "));
    ck_assert(!strstr(log, "private") && !strstr(log, "token-of"));
}

static const char *const audited[][2] = {
    {"pause-tube default 0", "PAUSED"},
    {"kick-tube default buried 1", "KICKED 0"},
    {"move-job 1 b", "MOVED 1"},
    {"move-jobs b default ready 9", "MOVED 1"},
    {"flush-tube default", "FLUSHED 5000"},
    {"flush-tube absent", "NOT_FOUND"},
    {"set-policy default max-jobs 9", "POLICY_SET"},
    {"drain", "DRAINING"},
    {"undrain", "NOT_DRAINING"},
    {"close-connection 1", "CLOSED"},
};

TEST(a_destructive_command_is_logged_with_its_sender_and_outcome)
{
    struct test_server *server = start_with_tokens("");
    struct test_client *admin = log_in(dial(server), ADMIN_TOKEN);

    put_jobs(admin, 5000, 1);
    for (int i = 0; i < ROWS(audited); i++) {
        ask(admin, audited[i][0], audited[i][1]);
        assert_contains(test_server_log(server),
                        test_format("(admin) sent '%s': %s\n", audited[i][0], audited[i][1]));
    }
    ck_assert_int_eq(occurrences(test_server_log(server), "connection 1 from 127.0.0.1:"),
                     ROWS(audited));
    ask(log_in(dial(server), CLIENT_TOKEN), "set-policy a ttl \xc2\x9b", "UNAUTHORIZED");
    assert_contains(test_server_log(server),
                    "(client) sent 'set-policy a ttl ?\?': UNAUTHORIZED\n");
}

TEST(a_flood_is_cut_short_and_hides_no_admin)
{
    struct test_server *server = start_with_tokens("");

    ask_numbered(log_in(dial(server), CLIENT_TOKEN), "pause-tube default ", 20000, "PAUSED");
    ask(log_in(dial(server), ADMIN_TOKEN), "drain", "DRAINING");
    test_server_await_log(server, "lines about clients were left out");
    assert_contains(test_server_log(server), "sent 'drain'");
    ck_assert_int_lt(occurrences(test_server_log(server), "\n"), 2000);
}

TEST(a_log_that_nobody_reads_holds_up_no_client)
{
    const char *pipe = test_format("%s/pipe", test_directory());

    ck_assert_int_eq(mkfifo(pipe, 0600), 0);
    struct test_client *client = dial_new_server(test_format("-V -V 2<>%s", pipe));
    ask_numbered(client, "pause-tube default ", 5000, "PAUSED");
}
