/* How connections end: no reply is lost, and nobody stays for ever. */
#include "steps.h"

#include <linux/filter.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static struct test_server *start_with_hasty_tcp(void)
{
    return test_server_start_as(PRELOAD("hasty-tcp.so") "$BUILD/beanstalkd", "-V");
}

/* The replies are more than the client's socket takes; a few of them fit in the server's. */
enum { FEW_PEEKS = 8, MANY_PEEKS = 400 };

static void peek_without_reading(struct test_client *client, int count)
{
    put_jobs(client, 1, 60000);
    for (int i = 0; i < count; i++)
        say(client, "peek 1");
}

static void expect_peeks(struct test_client *client, int count)
{
    for (int i = 0; i < count; i++)
        assert_contains(hear(client), "FOUND 1 60000\r\n");
}

/* The second is more than both sockets hold. */
static const size_t late_sizes[] = {1, 16 << 20};

TEST_EACH(input_after_quit_costs_no_reply, ROWS(late_sizes))
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *observer = dial(server);

    peek_without_reading(client, FEW_PEEKS);
    say(client, "quit");
    await_field(observer, "stats", "current-connections", "1");
    say_bytes(client, repeated('\n', late_sizes[_i]), late_sizes[_i]);
    AWAIT(is_idle(server));
    expect_peeks(client, FEW_PEEKS);
    expect_closed(client);
}

TEST_EACH(a_client_that_quits_and_never_reads_is_closed, 2)
{
    struct test_server *server = start_with_hasty_tcp();
    struct test_client *client = dial(server);

    peek_without_reading(client, FEW_PEEKS);
    say(client, "quit");
    if (_i)
        hang_up(client);
    test_server_await_log(server, "closed");
}

/* As if its machine had lost power: whatever is sent to it is dropped. */
static void vanish(struct test_client *client)
{
    struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog filter = {1, &drop};

    ck_assert(setsockopt(client->fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0);
}

TEST(a_worker_that_vanished_before_its_job_came_is_found_but_not_a_slow_reader)
{
    test_needs_linux_side();
    struct test_server *server = start_with_hasty_tcp();
    struct test_client *slow = dial(server), *worker = dial_tube(server, "work");
    struct test_client *producer = dial_tube(server, "work");

    peek_without_reading(slow, MANY_PEEKS);
    start_waiting(worker, producer, 1);
    vanish(worker);
    long id = put_job(producer, "x");
    await_field(producer, test_format("stats-job %ld", id), "state", "ready");
    expect_job(producer, id, "reserves", "1");
    expect_peeks(slow, MANY_PEEKS);
    expect_field(slow, "stats", "current-connections", "2");
}

/* A producer that is not told of a stored job would put it a second time. */
TEST_EACH(every_put_that_a_stop_keeps_has_been_acknowledged, 4)
{
    struct test_server *server = test_server_start(test_format("-b %s", test_directory()));
    struct test_client *producer = dial(server);
    long acknowledged = put_job(producer, "x");

    pid_t writer = test_spawn("exec yes \"$(printf 'put 0 0 60 1\\r\\nx\\r')\" 2>/dev/null",
                              STDIN_FILENO, producer->fd, STDERR_FILENO);
    while (hear_unless_closed(producer)) {
        if (++acknowledged == 1000)
            kill(server->pid, SIGTERM);
    }
    test_wait(writer);
    ck_assert_int_eq(test_server_wait(server), 0);
    test_server_restart(server);
    ck_assert_int_eq(ask_number(dial(server), "stats", "current-jobs-ready"), acknowledged);
}

TEST_EACH(a_stop_waits_for_replies_to_be_read_but_not_for_ever, 2)
{
    struct test_server *server = test_server_start("-z 16M");
    struct test_client *reader = dial(server), *observer = dial(server);

    put_jobs(reader, 1, 16 << 20);
    say(reader, "peek 1");
    await_field(observer, "stats", "cmd-peek", "1");
    kill(server->pid, SIGTERM);
    expect_closed(observer);
    if (_i) {
        /* Big reads, to be well within the second. */
        long total = 0;
        char *space = repeated(0, 1 << 20);
        for (ssize_t count; (count = read(reader->fd, space, 1 << 20)) > 0;)
            total += count;
        ck_assert_int_gt(total, 16 << 20);
    }
    ck_assert_int_eq(test_server_wait(server), 0);
}
