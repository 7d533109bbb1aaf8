/* What a client of a standby sees, while nothing fails. */
#include "e2e/access.h"
#include "rig.h"
#include "support/test.h"
#include "tls/tunnel.h"

#include <netinet/in.h>

static const char *local_address(const struct test_client *client)
{
    struct sockaddr_in address = {0};

    getsockname(client->fd, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    return test_format("\"127.0.0.1:%d\"", ntohs(address.sin_port));
}

TEST(a_standby_gives_the_active_servers_answers)
{
    struct rig *rig = rig_start_nodes(2, "-z 5M");
    struct test_client *direct = dial_node(&rig->nodes[0]), *relayed = dial_node(&rig->nodes[1]);
    const char *big = repeated('x', 5 << 20);

    ck_assert_int_eq(ask_number(relayed, "stats", "pid"), rig->nodes[0].server->pid);
    assert_contains(ask_body(direct, "list-connections"), local_address(relayed));

    say(relayed, "reserve");
    await_field(direct, "stats", "current-waiting", "1");
    long id = put_job(direct, big);
    ck_assert(strcmp(hear(relayed), test_format("RESERVED %ld %d\r\n%s", id, 5 << 20, big)) == 0);
    id = put_job(relayed, big);
    say(direct, "peek %ld", id);
    ck_assert(strcmp(hear(direct), test_format("FOUND %ld %d\r\n%s", id, 5 << 20, big)) == 0);
    put_jobs(relayed, 5000, 100);
    expect_field(direct, "stats", "current-jobs-ready", "5001");

    /* A client that has finished sending still gets its replies. */
    struct test_client *brief = dial_node(&rig->nodes[1]);
    say(brief, "watch empty\r\nignore default\r\nreserve\r\nlist-tube-used");
    shutdown(brief->fd, SHUT_WR);
    expect(brief, "WATCHING 2");
    expect(brief, "WATCHING 1");
    expect(brief, "TIMED_OUT");
    expect(brief, "USING default");
    expect_closed(brief);

    say(relayed, "quit");
    expect_closed(relayed);
    expect_field(direct, "stats", "current-jobs-reserved", "0");
}

TEST(a_closed_connection_is_gone_before_the_next_command_of_another)
{
    struct node *standby = &rig_start_nodes(2, "")->nodes[1];
    struct test_client *other = dial_node(standby);
    const char *stats = test_format("stats-job %ld", put_job(other, "job"));

    for (int round = 0; round < 300; round++) {
        struct test_client *worker = dial_node(standby);
        say(worker, "reserve");
        assert_contains(hear(worker), "RESERVED");
        if (round % 2) /* a reset */
            setsockopt(worker->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                       sizeof(struct linger));
        hang_up(worker);
        expect_field(other, stats, "state", "ready");
    }
}

/* Returns once the socket has taken nothing for a while. */
static void flood(struct test_client *client, const char *command)
{
    char commands[1 << 16], *end = commands;
    size_t offset = 0;

    while (end + strlen(command) < commands + sizeof commands)
        end = stpcpy(end, command);
    size_t size = (size_t)(end - commands);
    for (int refusals = 0; refusals < 3;) {
        ssize_t sent = send(client->fd, commands + offset, size - offset, MSG_DONTWAIT);
        refusals = sent < 0 ? refusals + 1 : 0;
        offset += sent < 0 ? 0 : (size_t)sent;
        offset = offset == size ? 0 : offset;
        if (sent < 0)
            test_sleep(0.01);
    }
}

TEST(clients_that_do_not_read_take_little_memory_and_hold_up_no_other)
{
    struct rig *rig = rig_start_nodes(2, "");
    struct test_client *other = dial_node(&rig->nodes[1]), *deaf = NULL;
    long id = put_job(other, repeated('x', 3000));

    for (int i = 0; i < 20; i++)
        flood(deaf = dial_node(&rig->nodes[1]), test_format("peek %ld\r\n", id));
    put_jobs(other, 100, 100);
    for (int i = 0; i < 2; i++)
        ck_assert_int_lt(test_server_resident_bytes(rig->nodes[i].server), 64 << 20);

    /* Nothing was dropped: more comes than all the buffers could hold. */
    for (int i = 0; i < 10000; i++) {
        if (!test_starts_with(hear(deaf), "FOUND"))
            ck_abort_msg("reply %d is %.100s", i, deaf->reply);
    }
}

TEST(the_active_servers_limit_counts_relayed_connections)
{
    struct rig *rig = rig_start();
    struct node *active = rig_add_node(rig, "--max-connections 1");
    struct node *standby = rig_add_node(rig, "");
    struct test_client *first = dial_node(standby);

    put_job(first, "job");
    expect(dial_node(standby), "OUT_OF_MEMORY");
    expect(dial_node(active), "OUT_OF_MEMORY");
}

TEST(only_the_standbys_rules_give_its_clients_a_role)
{
    struct rig *rig = rig_start();
    const char *tokens = token_file("observer " ADMIN_TOKEN "\nclient " CLIENT_TOKEN "\n");

    /* The active server would make any of these clients an admin. */
    rig_add_node(rig, test_format("--trust 127.0.0.0/8=admin --token-file %s",
                                  token_file("admin " ADMIN_TOKEN "\nadmin " OBSERVER_TOKEN "\n")));
    struct node *standby = rig_launch_node(rig, test_format("--token-file %s", tokens));
    struct test_client *client = dial_node(standby), *other = dial_node(standby);

    expect_role(client, "none");
    ask(client, "auth " OBSERVER_TOKEN, "UNAUTHORIZED");
    ask(client, "auth " ADMIN_TOKEN "\r\nlist-tube-used", "AUTHENTICATED");
    expect(client, "USING default");
    expect_role(client, "observer");
    ask(client, "auth " OBSERVER_TOKEN "\r\nkick 0", "UNAUTHORIZED");
    expect(client, "INTERNAL_ERROR UNAUTHORIZED");
    expect_role(log_in(client, CLIENT_TOKEN), "client");
    expect_role(log_in(other, ADMIN_TOKEN), "observer");

    struct site site = with_headers(standby->site, "Authorization: Bearer " ADMIN_TOKEN "\r\n");
    expect_response(post(standby->site, "stats", ""), 401, "token");
    expect_response(post(site, "stats", ""), 200, "current-jobs-ready");
    expect_response(post(site, "drain", ""), 403, "UNAUTHORIZED");

    write_private_file(tokens, "observer " CLIENT_TOKEN "\n");
    reload(standby->server, "reloaded the tokens");
    expect_closed(other);
    expect_role(client, "observer");
}

TEST(a_standby_checks_tls_and_addresses_itself)
{
    struct rig *rig = rig_start_nodes(1, "");
    struct test_certificate *authority = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1);
    struct test_certificate *certificate = test_certificate(CERTIFICATE_SERVER, authority, 1);
    int port = test_port();

    rig_add_node(rig, test_format("--tls-listen 127.0.0.1:%d %s", port,
                                  test_certificate_flags(certificate)));
    struct test_client *client = tunnel_open(dial_address("127.0.0.1", port),
                                             (struct tunnel_settings){.authority = authority});
    ck_assert_ptr_nonnull(client);
    put_jobs(client, 200, 30000);
    expect_field(client, "stats", "current-jobs-ready", "200");

    expect_closed(dial_node(rig_launch_node(rig, "--allow 127.0.0.99")));
}

/* Whether a TLS client with this key gets an answer to a ping. */
static bool answers_ping(const struct node *node, const char *key_in_hex)
{
    struct test_run run = test_run(
        NULL,
        "printf '\\1\\0\\0\\0\\0\\0\\0\\0\\0\\0\\0\\0\\0' | timeout 15 openssl s_client -quiet "
        "-tls1_3 -connect %s:%d -psk_identity beanstalkd-link-1 -psk %.64s | head -c 1",
        node->host, node->peer_port, key_in_hex);
    return run.out_size > 0;
}

TEST(the_link_refuses_a_peer_without_the_key)
{
    struct rig *rig = rig_start_nodes(1, "");
    struct node *active = &rig->nodes[0];
    struct test_client *plain = dial_address(active->host, active->peer_port);

    say(plain, "put 0 0 60 2\r\nhi");
    test_server_await_log(active->server, "does not have the queue's key");
    ck_assert(!answers_ping(active, repeated('7', 64)));

    /* Silent strangers do not keep a standby out. */
    for (int i = 0; i < 100; i++)
        dial_address(active->host, active->peer_port);
    expect_field(dial_node(rig_add_node(rig, "")), "stats", "total-jobs", "0");

    ck_assert(answers_ping(active,
                           database_ask(rig, "SELECT encode(key, 'hex') FROM beanstalkd.queues")));
}

TEST(http_on_a_standby_acts_on_the_queue)
{
    struct rig *rig = rig_start_nodes(2, "-z 1M");
    struct site site = rig->nodes[1].site;
    struct test_client *direct = dial_node(&rig->nodes[0]);
    const char *big = repeated('x', 500000);

    expect_response(post(site, "put 0 0 60 500000 idp:once", big), 200, "INSERTED 1");
    assert_contains(post(site, "put 0 0 60 2 idp:once", "hi").head, "Beanstalkd-Duplicate: key");
    ck_assert(strstr(get(site, "/api/command?line=peek+1").body, big));
    expect_response(get(site, "/api/command?line=delete+1"), 403, "UNAUTHORIZED");
    expect_response(post(site, "peek 2000", ""), 404, "NOT_FOUND");
    expect_response(get(site, "/api/tubes"), 200, "default");
    expect_response(get(site, "/"), 200, "<html");

    struct response overview = get(site, "/api/overview");
    const char *run = test_format("%s", ask_field(direct, "stats", "id"));
    assert_contains(overview.head, test_format("Beanstalkd-Run: %s", run));
    assert_contains(overview.head, "application/");
    expect_response(fetch(site, "POST /api/command?line=delete+1&run=other", ""), 412, "restarted");
    expect_response(fetch(site, "POST /api/command?line=delete+1&action=7", ""), 200, "DELETED");
    expect_response(fetch(rig->nodes[0].site, "POST /api/receipt?of=7", ""), 200, "DELETED");

    ck_assert_ptr_null(strstr(get(site, "/metrics").body, "current_jobs"));
    ask(direct, "drain", "DRAINING");
    node_await_unready(&rig->nodes[1], "draining");
}

TEST(http_on_a_standby_says_so_if_the_active_server_has_none)
{
    struct rig *rig = rig_start();
    struct test_server *active = test_server_start(
        test_format("--postgres postgresql://queue@127.0.0.1:%d/queue", rig->port));

    put_job(dial(active), "job");
    struct node *standby = rig_launch_node(rig, "");
    expect_field(dial_node(standby), "stats", "total-jobs", "1");
    struct response refusal = post(standby->site, "delete 1", "");
    expect_response(refusal, 503, "without --http");
    /* With this header, the dashboard would take the action for not done. */
    ck_assert_ptr_null(strstr(refusal.head, "Beanstalkd-Run"));
    assert_contains(get(standby->site, "/api/overview").head, "Beanstalkd-Run");
}
