/* What clients and operators see when the active server changes. */
#include "clients/programs.h"
#include "e2e/access.h"
#include "rig.h"
#include "support/test.h"

static void end_by_handover(struct test_server *server)
{
    ck_assert_int_eq(
        test_run(NULL, "$BUILD/beanstalkctl -s 127.0.0.1:%d handover", server->port).status, 0);
    test_server_await_log(server, "has handed the queue over");
}

static void (*const endings[])(struct test_server *) = {test_server_kill, test_server_stop,
                                                        end_by_handover};

static long put_tagged(struct test_client *client, const char *tags)
{
    say(client, "put 0 0 600 3 %s\r\njob", tags);
    assert_contains(hear(client), "INSERTED ");
    return strtol(strchr(client->reply, ' '), NULL, 10);
}

static const char *about(const char *verb, long id)
{
    return test_format("%s %ld", verb, id);
}

TEST_EACH(all_of_the_queue_fails_over, ROWS(endings))
{
    struct rig *rig = rig_start_nodes(2, "");
    struct test_client *client = dial_node(&rig->nodes[1]), *worker = dial_node(&rig->nodes[0]);

    long held = put_tagged(client, "con:account"), blocked = put_tagged(client, "con:account");
    ask(worker, "reserve", test_format("RESERVED %ld 3\r\njob", held));
    ask(worker, test_format("annotate-job %ld 4\r\nnote", held), "ANNOTATED");
    ask(client, "set-policy mail lanes on max-attempts 3", "POLICY_SET");
    ask(client, "use mail/acme", "USING mail/acme");
    long member = put_tagged(client, "grp:batch"), waiter = put_tagged(client, "aft:batch");
    long keyed = put_tagged(client, "idp:once:600");
    ask(client, about("delete", keyed), "DELETED");
    ask(client, "use paused", "USING paused");
    put_job(client, "job");
    ask(client, "pause-tube paused 600", "PAUSED");
    ask(client, "drain", "DRAINING");

    endings[_i](rig->nodes[0].server);
    expect_closed(client);
    expect_closed(worker);
    client = dial_node(&rig->nodes[1]);
    ck_assert_int_eq(ask_number(client, "stats", "pid"), rig->nodes[1].server->pid);

    ask(client, "put 0 0 60 3\r\njob", "DRAINING");
    ask(client, "undrain", "NOT_DRAINING");
    expect_field(client, "stats-policy mail", "max-attempts", "3");
    ck_assert_int_gt(ask_number(client, "stats-tube paused", "pause-time-left"), 500);
    assert_contains(ask_body(client, about("describe-job", held)), "note: \"note\"");
    ask(client, "use mail/acme", "USING mail/acme");
    ck_assert_int_eq(put_tagged(client, "idp:once:600"), keyed);

    /* The job is still its worker's, and still holds its key. */
    ask(client, "reserve-with-timeout 0", "TIMED_OUT");
    ask(dial_node(&rig->nodes[1]), about("delete", held), "DELETED");
    ask(client, "reserve", test_format("RESERVED %ld 3\r\njob", blocked));

    ask(client, "watch mail", "WATCHING 2");
    ask(client, "reserve", test_format("RESERVED %ld 3\r\njob", member));
    ask(client, "reserve-with-timeout 0", "TIMED_OUT");
    ask(client, about("delete", member), "DELETED");
    ask(client, "reserve", test_format("RESERVED %ld 3\r\njob", waiter));
}

TEST_EACH(jobs_stay_reserved_when_their_workers_standby_goes, 2)
{
    struct rig *rig = rig_start_nodes(2, "");
    struct test_client *worker = dial_node(&rig->nodes[1]), *other = dial_node(&rig->nodes[0]);
    long id = put_job(other, "job");

    ask(worker, "reserve", test_format("RESERVED %ld 3\r\njob", id));
    endings[_i](rig->nodes[1].server);
    await_field(other, "stats", "current-connections", "1");
    ask(other, "reserve-with-timeout 0", "TIMED_OUT");
    ask(other, about("delete", id), "DELETED");
}

/* A producer that is not told of a stored job would put it a second time. */
TEST_EACH(every_put_that_a_planned_stop_keeps_has_been_acknowledged, 3)
{
    static const struct {
        int dialled, stopped;
    } rows[] = {{0, 0}, {1, 0}, {1, 1}};
    struct rig *rig = rig_start_nodes(2, "");
    struct test_server *stopped = rig->nodes[rows[_i].stopped].server;
    struct test_client *producer = dial_node(&rig->nodes[rows[_i].dialled]);
    long acknowledged = 0;

    pid_t writer = test_spawn("exec yes \"$(printf 'put 0 0 60 1\\r\\nx\\r')\" 2>/dev/null",
                              STDIN_FILENO, producer->fd, STDERR_FILENO);
    while (hear_unless_closed(producer)) {
        if (++acknowledged == 1000)
            kill(stopped->pid, SIGTERM);
    }
    test_wait(writer);
    ck_assert_int_eq(test_server_wait(stopped), 0);
    ck_assert_int_eq(ask_number(dial_node(rig_await_settled(rig)), "stats", "current-jobs-ready"),
                     acknowledged);
}

TEST(a_client_that_comes_while_the_active_server_is_silent_is_held)
{
    struct rig *rig = rig_start_nodes(2, "");
    struct test_client *stale = dial_node(&rig->nodes[0]);

    ask(stale, "list-tube-used", "USING default");
    test_server_freeze(rig->nodes[0].server);
    put_job(dial_node(&rig->nodes[1]), "held");

    /* The old server runs this put, but must never acknowledge it. */
    say(stale, "put 0 0 60 5\r\nstale");
    test_server_thaw(rig->nodes[0].server);
    expect_closed(stale);
    expect_field(dial_node(&rig->nodes[0]), "stats", "current-jobs-ready", "1");
}

TEST(a_server_waits_for_its_database_and_says_why)
{
    struct rig *rig = rig_start();

    database_stop(&rig->database, SIGINT);
    struct node *node = rig_launch_node(
        rig, test_format("--postgres postgresql://queue:sesame@127.0.0.1:%d/queue", rig->port));
    struct test_client *client = dial_node(node);
    say(client, "put 0 0 60 3\r\njob");
    node_await_unready(node, "Connection refused");
    expect_response(get(node->site, "/healthz"), 200, "ok");
    expect_response(get(node->site, "/api/overview"), 503, "Connection refused");
    test_server_await_log(node->server, "Connection refused");
    kill(node->server->pid, SIGUSR1);
    test_server_await_log(node->server, "SIGUSR1 is ignored");

    database_run(rig, &rig->database, rig->port);
    expect(client, "INSERTED 1");
    ck_assert_ptr_null(strstr(test_server_log(node->server), "sesame"));

    /* It still stops, and sends no reply that was not committed. */
    database_stop(&rig->database, SIGQUIT);
    say(client, "put 0 0 60 3\r\njob");
    node_await_unready(node, "");
    test_server_stop(node->server);
    const char *reply = hear_unless_closed(client);
    ck_assert(!reply || strcmp(reply, "OUT_OF_MEMORY") == 0);
}

TEST(drain_is_not_acknowledged_before_it_is_committed)
{
    struct rig *rig = rig_start_nodes(1, "");
    struct test_client *client = dial_node(&rig->nodes[0]);

    put_job(client, "job");
    database_stop(&rig->database, SIGQUIT);
    say(client, "drain");
    expect_silence(client, 0.3);
    database_run(rig, &rig->database, rig->port);
    expect(client, "DRAINING");
}

TEST(bad_flags_are_refused_without_showing_a_password)
{
    static const char *const rows[][2] = {
        {"--postgres 'postgresql://u:sesame@127.0.0.1:1/q?what=1'", "malformed"},
        {"--postgres 'host=127.0.0.1;password=sesame'", "malformed"},
        {"--postgres 'host=127.0.0.1 user=u,password=sesame'", "malformed"},
        {"--postgres 'postgresql://127.0.0.1:1/q&password=sesame'", "malformed"},
        {"--postgresql=postgresql://u:sesame@127.0.0.1:1/q", "--postgresql"},
        {"postgresql://u:sesame@127.0.0.1:1/q", "unexpected argument"},
        {"--postgres host=127.0.0.1 password=sesame", "quote it"},
        {"--postgres ' password=sesame -z 1'", "holds more flags"},
        {"--postgres password=sesame --queue 'a b'", "a queue's name is"},
        {"--postgres password=sesame --peer-listen 11310", "ADDR:PORT"},
        {"--postgres password=sesame -z 1G", "at most 256M"},
        {"--queue mail", "need --postgres"},
    };

    for (int i = 0; i < ROWS(rows); i++)
        ck_assert_ptr_null(strstr(expect_no_start(rows[i][0], rows[i][1]), "sesame"));
}

TEST(operators_see_the_servers_and_queues_are_separate)
{
    struct rig *rig = rig_start_nodes(1, "");
    int port = rig->nodes[0].server->port;

    struct test_run lonely = test_run(NULL, "$BUILD/beanstalkctl -s 127.0.0.1:%d handover", port);
    ck_assert_int_eq(lonely.status, 1);
    assert_contains(lonely.err, "no standby is ready");

    struct node *standby = rig_add_node(rig, "");
    assert_contains(ask_body(dial_node(standby), "list-servers"),
                    test_format("- address: \"%s:%d\"\n  role: standby\n  version: \"%s\"\n  lag: ",
                                standby->host, standby->peer_port, BUILD_VERSION));
    assert_contains(test_run(NULL, "$BUILD/beanstalkctl -s 127.0.0.1:%d servers", port).out,
                    "standby");

    put_job(dial_node(standby), "job");
    expect_field(dial_node(rig_launch_node(rig, "--queue other")), "stats", "current-jobs-ready",
                 "0");

    expect_response(post(standby->site, "handover", ""), 200, "HANDING_OVER");
    node_await_role(standby, "active");
    ck_assert(node_has_metric(standby, "takeovers_total 1"));
}

TEST(the_active_servers_policy_file_is_the_one_in_force)
{
    struct rig *rig = rig_start();
    const char *first = token_file("mail max-attempts=1\n"), *second = token_file("# none\n");
    struct node *active = rig_add_node(rig, test_format("--policy-file %s", first));
    struct node *standby = rig_add_node(rig, test_format("--policy-file %s", second));

    write_private_file(second, "mail what=2\n");
    reload(standby->server, "line 1");
    expect_no_start(test_format("--postgres postgresql://queue@127.0.0.1:%d/queue --policy-file %s",
                                rig->port, second),
                    "line 1");
    write_private_file(second, "mail max-attempts=2\n");
    reload(standby->server, "a standby applies");
    expect_field(dial_node(standby), "stats-policy mail", "max-attempts", "1");

    test_server_stop(active->server);
    node_await_role(standby, "active");
    expect_field(dial_node(standby), "stats-policy mail", "max-attempts", "2");
}

TEST(a_directory_is_imported_once)
{
    struct rig *rig = rig_start();
    const char *flags = test_format("-b %s", test_directory());
    struct test_server *alone = test_server_start(flags);

    put_jobs(dial(alone), 3, 10);
    test_server_stop(alone);
    struct node *node = rig_add_node(rig, flags);
    ask(dial_node(node), "delete 2", "DELETED");
    test_server_stop(node->server);
    test_server_restart(node->server);

    struct test_client *client = dial_node(node);
    expect_field(client, "stats", "current-jobs-ready", "2");
    expect_field(client, "stats-job 3", "state", "ready");
}

TEST(a_library_sees_closes_in_order_through_a_standby)
{
    const char *address = address_of(rig_start_nodes(2, "")->nodes[1].server);

    expect_status(library_run(PHEANSTALK, "close", address), 0);
}

TEST_EACH(a_library_uses_the_whole_protocol_through_a_standby, LIBRARIES)
{
    expect_status(library_run(_i, "tour", address_of(rig_start_nodes(2, "")->nodes[1].server)), 0);
}

TEST_EACH(a_framework_works_through_a_standby_and_after_it_takes_over, FRAMEWORKS)
{
    struct rig *rig = rig_start_nodes(2, "");
    struct app *app = app_create(_i, address_of(rig->nodes[1].server));
    struct worker *worker = worker_start(app);

    app_run(app, "send mail first");
    app_await(app, "finished first");
    await_field(dial_node(&rig->nodes[1]), "stats", "current-jobs-reserved", "0");
    worker_kill(worker);

    app_run(app, "send mail second");
    test_server_kill(rig->nodes[0].server);
    node_await_role(&rig->nodes[1], "active");
    worker_start(app);
    app_await(app, "finished second");
}
