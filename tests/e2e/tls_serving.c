/* The protocol over TLS. */
#include "access.h"
#include "tls/tunnel.h"

#include <sys/socket.h>

static struct test_client *dial_raw(const struct tls_server *tls)
{
    return dial_address("127.0.0.1", tls->tls_port);
}

static const struct {
    const char *priorities;
    bool is_accepted;
} offers[] = {
    {"NORMAL:-VERS-ALL:+VERS-TLS1.3", true},
    {"NORMAL:-VERS-ALL:+VERS-TLS1.2", true},
    {"NORMAL:-CIPHER-ALL:+CHACHA20-POLY1305", true},
    {"NORMAL:-VERS-ALL:+VERS-TLS1.1:+VERS-TLS1.0", false},
    {"NORMAL:-VERS-ALL:+VERS-TLS1.2:-CIPHER-ALL:+AES-128-CBC", false},
};

TEST_EACH(only_modern_tls_is_served_beside_the_plain_port, ROWS(offers))
{
    struct tls_server tls = tls_server_start("");
    struct test_client *client = tunnel_open(
        dial_raw(&tls), (struct tunnel_settings){tls.authority, NULL, offers[_i].priorities});

    ck_assert_int_eq(client != NULL, offers[_i].is_accepted);
    if (client) {
        start_waiting(client, dial(tls.server), 1);
        put_job(dial(tls.server), "hi");
        expect(client, "RESERVED 1 2\r\nhi");
        ask(client, "delete 1\r\nquit", "DELETED");
        expect_closed(client);
    }
}

TEST(alone_it_opens_no_plain_port)
{
    struct tls_server tls = {.tls_port = test_port()};
    tls.authority = tls.certificate = test_certificate(CERTIFICATE_SERVER, NULL, 1);
    tls.server = test_server_launch(test_format("$BUILD/beanstalkd --tls-listen 127.0.0.1:%d "
                                                "--tls-listen 127.0.0.2:%d %s",
                                                tls.tls_port, tls.tls_port,
                                                test_certificate_flags(tls.certificate)),
                                    0);

    expect_role(dial_tls(&tls), "admin");
    assert_contains(test_server_log(tls.server),
                    test_format("listening on 127.0.0.1:%d (TLS), 127.0.0.2:%d (TLS);",
                                tls.tls_port, tls.tls_port));
}

TEST(a_port_cannot_be_both_plain_and_tls)
{
    int port = test_port();

    expect_no_start(
        test_format("-p %d --tls-listen 127.0.0.1:%d %s", port, port,
                    test_certificate_flags(test_certificate(CERTIFICATE_SERVER, NULL, 1))),
        "in use");
}

static const char *body_of_size(int size)
{
    char *body = test_keep(calloc(size + 1, 1));
    for (int i = 0; i < size; i++)
        body[i] = (char)('a' + (i + i / 251) % 26);
    return body;
}

/* Around the sizes of a pinned body, a record, a read and a send. */
TEST(bodies_of_every_size_come_back_whole)
{
    static const int sizes[] = {0, 1, 4095, 4096, 16360, 16384, 16385, 65536, 131072, 3000001};
    struct tls_server tls = tls_server_start("-z 4M");
    struct test_client *client = dial_tls(&tls);

    for (int i = 0; i < ROWS(sizes); i++)
        put_job(client, body_of_size(sizes[i]));
    for (int i = 0; i < ROWS(sizes); i++)
        say(client, "peek %d", i + 1);
    for (int i = 0; i < ROWS(sizes); i++)
        expect(client, test_format("FOUND %d %d\r\n%s", i + 1, sizes[i], body_of_size(sizes[i])));
}

TEST_EACH(pipelined_commands_are_all_answered, 2)
{
    struct tls_server tls = tls_server_start(_i ? test_format("-b %s", test_directory()) : "");
    struct test_client *client = dial_tls(&tls);

    put_jobs(client, 20000, 200);
    expect_field(client, "stats", "current-jobs-ready", "20000");
}

TEST_EACH(a_client_that_ends_its_half_and_reads_late_gets_every_reply, 2)
{
    enum { PEEKS = 400 }; /* more than the sockets hold */
    struct tls_server tls = tls_server_start("");
    struct test_client *client = tunnel_open(
        dial_raw(&tls), (struct tunnel_settings){tls.authority, NULL, offers[_i].priorities});
    const char *body = body_of_size(60000);

    put_job(client, body);
    ask(client, "pause-tube default 60", "PAUSED");
    for (int i = 0; i < PEEKS; i++)
        say(client, "peek 1");
    say(client, "reserve");
    shutdown(client->fd, SHUT_WR);
    test_sleep(0.1);

    const char *found = test_format("FOUND 1 60000\r\n%s", body);
    for (int i = 0; i < PEEKS; i++)
        expect(client, found);
    expect(client, "TIMED_OUT");
    expect_closed(client);
}

TEST(a_broken_connection_gives_its_job_back)
{
    struct tls_server tls = tls_server_start("");
    struct test_client *worker = dial_raw(&tls), *observer = dial(tls.server);
    int socket = worker->fd;

    tunnel_open(worker, (struct tunnel_settings){.authority = tls.authority});
    reserve_job(worker, put_job(observer, "x"));
    static const char forged[] = "\x17\x03\x03\x00\x1a"
                                 "delete 1\r\n0123456789abcdef";
    ck_assert_int_eq(send(socket, forged, sizeof forged - 1, 0), sizeof forged - 1);
    expect_closed(worker);
    await_field(observer, "stats-job 1", "state", "ready");
}

TEST(a_plain_client_is_closed_and_the_log_says_why)
{
    struct tls_server tls = tls_server_start("");

    say(dial_raw(&tls), "put 0 0 60 1\r\nx");
    test_server_await_log(tls.server, "the client does not speak TLS");
    expect_field(dial_tls(&tls), "stats", "total-jobs", "0");
}

TEST(a_handshake_in_tiny_records_is_read_to_its_end)
{
    static const char hello[4 + 256] = "\x01\x00\x01\x00"; /* with nothing that makes sense in it */
    struct tls_server tls = tls_server_start("");
    struct test_client *client = dial_raw(&tls);
    char records[sizeof hello][6];

    for (size_t i = 0; i < sizeof hello; i++)
        *(char *)mempcpy(records[i], "\x16\x03\x01\x00\x01", 5) = hello[i];
    say_bytes(client, records, sizeof records);
    test_server_await_log(tls.server, "refused");
    ck_assert_ptr_null(strstr(test_server_log(tls.server), "in time"));
}

/* One test for both kinds of unauthenticated peer, since it has to wait out their five seconds. */
TEST(stalled_handshakes_and_logins_delay_nobody_and_are_closed)
{
    enum { STALLED = 100 };
    struct tls_server tls =
        tls_server_start(test_format("-V --token-file %s", token_file(ALL_TOKENS)));
    struct test_client *early = log_in(dial_tls(&tls), CLIENT_TOKEN), *stalled[STALLED];
    struct test_client *plain = dial(tls.server), *encrypted = dial_tls(&tls);

    for (int i = 0; i < STALLED; i++) {
        stalled[i] = dial_raw(&tls);
        say_bytes(stalled[i], "\x16\x03\x01\x02\x00\x01", i % 7);
    }
    expect_role(log_in(dial_tls(&tls), ADMIN_TOKEN), "admin");
    expect_role(plain, "none");
    expect_closed(plain);
    expect_closed(encrypted);
    for (int i = 0; i < STALLED; i++)
        expect_closed(stalled[i]);
    assert_contains(test_server_log(tls.server), "did not finish the TLS handshake in time");
    assert_contains(test_server_log(tls.server), "sent no valid token in time");
    expect_field(early, "stats", "current-connections", "2");
}

TEST(a_stalled_handshake_gives_way_and_can_be_closed)
{
    struct tls_server tls = tls_server_start("--max-connections 2");
    struct test_client *admin = dial_tls(&tls), *stalled = dial_raw(&tls);

    await_field(admin, "stats", "current-connections", "2");
    ask(admin, "close-connection 2", "CLOSED");
    expect_closed(stalled);
    stalled = dial_raw(&tls);
    expect_role(dial_tls(&tls), "admin");
    expect_closed(stalled);
    expect_closed(dial_raw(&tls));
}

TEST(tokens_and_addresses_count_as_they_do_without_tls)
{
    struct tls_server tls =
        tls_server_start(test_format("--token-file %s", token_file(ALL_TOKENS)));
    struct test_client *client = dial_tls(&tls);

    expect_role(client, "none");
    say(client, "auth " CLIENT_TOKEN "\r\nput 0 0 60 60000\r\n%s", body_of_size(60000));
    expect(client, "AUTHENTICATED");
    expect(client, "INSERTED 1");

    tls = tls_server_start("--allow 127.0.0.2");
    ck_assert(!tunnel_open(dial_raw(&tls), (struct tunnel_settings){.authority = tls.authority}));
}

TEST(a_connections_tls_state_counts_toward_the_memory_limit)
{
    struct tls_server tls = tls_server_start("");
    struct test_client *observer = dial(tls.server);
    long before = ask_number(observer, "stats", "memory-used");

    struct test_client *client = dial_tls(&tls);
    ck_assert_int_gt(ask_number(client, "stats", "memory-used"), before + 8192);
    ask(observer, "close-connection 2", "CLOSED");
    AWAIT(ask_number(observer, "stats", "memory-used") < before + 1024);
}
