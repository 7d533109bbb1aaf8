/* Clients that are slow, rude or many. */
#include "steps.h"
#include "support/rng.h"

#include <sys/socket.h>

TEST(a_client_that_sends_a_byte_at_a_time_delays_nobody)
{
    struct test_server *server = test_server_start("");
    struct test_client *slow = dial(server), *other = dial(server);

    for (const char *byte = "put 0 0 60 4\r\na\r\nb\r\nreserve\r\n"; *byte; byte++) {
        say_bytes(slow, byte, 1);
        ask(other, "list-tube-used", "USING default");
    }
    expect(slow, "INSERTED 1");
    expect(slow, "RESERVED 1 4\r\na\r\nb");
}

TEST(a_put_cut_short_leaves_no_job)
{
    struct test_server *server = test_server_start("");
    struct test_client *observer = dial(server);
    const char *put = "put 0 0 60 4\r\nbody\r\n";

    for (size_t size = 1; size < strlen(put); size++) {
        struct test_client *client = dial(server);
        say_bytes(client, put, size);
        shutdown(client->fd, SHUT_WR);
        expect_closed(client);
    }
    expect_field(observer, "stats", "current-jobs-ready", "0");
}

TEST(a_long_pipeline_is_answered_in_order)
{
    struct test_client *client = dial_new_server("");

    for (int id = 1; id <= 2000; id++)
        say(client, "put 0 0 60 4\r\n%04d\r\nreserve\r\ndelete %d", id, id);
    for (int id = 1; id <= 2000; id++) {
        expect(client, test_format("INSERTED %d", id));
        expect(client, test_format("RESERVED %d 4\r\n%04d", id, id));
        expect(client, "DELETED");
    }
}

/* Asks for far more than the kernel will buffer. */
enum { BIG_REPLIES = 400 };

static struct test_client *ask_for_much(const struct test_server *server)
{
    struct test_client *client = dial(server);

    put_jobs(client, 1, 60000);
    for (int i = 0; i < BIG_REPLIES; i++)
        say(client, "peek 1");
    return client;
}

TEST_EACH(a_client_that_ends_its_requests_and_reads_late_gets_every_reply, 2)
{
    struct test_server *server = test_server_start("");
    struct test_client *late = ask_for_much(server);

    if (_i)
        say(late, "quit");
    else
        shutdown(late->fd, SHUT_WR);
    AWAIT(is_idle(server));
    expect_state(dial(server), 1, "ready");
    for (int i = 0; i < BIG_REPLIES; i++)
        assert_contains(hear(late), "FOUND 1 60000\r\n");
    expect_closed(late);
}

TEST(replies_on_their_way_outlive_the_job)
{
    struct test_server *server = test_server_start("");
    struct test_client *late = ask_for_much(server), *other = dial(server);
    const char *found = test_format("FOUND 1 60000\r\n%s", repeated(' ', 60000));

    expect(late, found);
    ask(other, "delete 1", "DELETED");
    put_job(other, repeated('x', 60000));
    for (int i = 1; i < BIG_REPLIES; i++)
        ck_assert(strcmp(hear(late), found) == 0 || strcmp(late->reply, "NOT_FOUND") == 0);
}

TEST(a_client_may_vanish_with_replies_unread)
{
    struct test_server *server = test_server_start("");
    struct test_client *rude = ask_for_much(server);

    hang_up(rude);
    await_field(dial(server), "stats", "current-connections", "1");
}

TEST(a_waiting_worker_with_a_backlog_of_input_is_seen_to_leave)
{
    struct test_server *server = test_server_start("");
    struct test_client *observer = dial(server), *worker = dial(server);

    reserve_job(worker, put_job(worker, "x"));
    start_waiting(worker, observer, 1);
    for (int i = 0; i < 200; i++)
        say(worker, "use %s", repeated('n', 200));
    AWAIT(is_idle(server));
    hang_up(worker);
    await_field(observer, "stats", "current-connections", "1");
    expect_state(observer, 1, "ready");
}

TEST_EACH(random_bytes_harm_nothing, 4)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *noisy = dial(server);
    struct rng rng = {_i};
    const unsigned char separators[] = " \r\n";
    unsigned char noise[50000];

    put_job(client, "x");
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = rng_one_in(&rng, 4) ? separators[rng_below(&rng, 3)] : rng_next(&rng);
    say_bytes(noisy, noise, sizeof noise);
    shutdown(noisy->fd, SHUT_WR);
    for (const char *reply; (reply = hear_unless_closed(noisy));)
        assert_contains("BAD_FORMAT UNKNOWN_COMMAND", reply);
    ask(client, "reserve", "RESERVED 1 1\r\nx");
}

TEST(a_dead_peer_would_be_probed_within_minutes)
{
    struct test_server *server = test_server_start("");
    /* The kernel's table shows timer 02 for keepalive, and what is left of it in 1/100 s. */
    const char *read_timer =
        test_format("awk '$2 ~ /:%04X$/ && $4 == \"01\" { print $6 }' /proc/net/tcp", server->port);
    const char *timer;

    ask(dial(server), "list-tube-used", "USING default");
    AWAIT(strncmp(timer = test_run(NULL, "%s", read_timer).out, "02:", 3) == 0);
    ck_assert_int_le(strtol(timer + 3, NULL, 16), 10 * 60 * 100);
}

TEST(the_soft_descriptor_limit_is_raised)
{
    struct test_server *server =
        test_server_start_as("prlimit --nofile=64:512 $BUILD/beanstalkd", "");

    for (int i = 0; i < 200; i++)
        ask(dial(server), "list-tube-used", "USING default");
}

TEST(at_the_descriptor_limit_it_idles_serves_and_recovers)
{
    struct test_server *server = test_server_start_as("prlimit --nofile=64 $BUILD/beanstalkd", "");
    struct test_client *first = dial(server), *crowd[100];

    put_job(first, "x");
    for (int i = 0; i < ROWS(crowd); i++)
        crowd[i] = dial(server);
    AWAIT(is_idle(server));
    ask(first, "reserve", "RESERVED 1 1\r\nx");
    for (int i = 0; i < ROWS(crowd); i++)
        hang_up(crowd[i]);
    await_field(first, "stats", "current-connections", "1");
    ask(dial(server), "peek 1", "FOUND 1 1\r\nx");
}
