/* The signals that drain and stop the server. */
#include "steps.h"

#include <signal.h>

TEST(sigusr1_drains)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server);

    put_job(client, "x");
    kill(server->pid, SIGUSR1);
    await_field(client, "stats", "draining", "true");
    ask(client, "put 0 0 60 8\r\ndelete 1", "DRAINING");
    ask(client, "reserve", "RESERVED 1 1\r\nx");
    ask(client, "delete 1", "DELETED");
}

static const int stop_signals[] = {SIGTERM, SIGINT};

TEST_EACH(a_signal_stops_it_cleanly_whatever_clients_are_doing, ROWS(stop_signals))
{
    struct test_server *server = test_server_start("");
    struct test_client *holder = dial(server), *waiter = dial_tube(server, "empty");

    put_one_in_each_state(holder);
    say(dial(server), "put 0 0 60 100\r\nunfinished");
    start_waiting(waiter, holder, 1);
    kill(server->pid, stop_signals[_i]);
    ck_assert_int_eq(test_server_wait(server), 0);
    expect_closed(holder);
    expect_closed(waiter);
}

#define AS_PID_1 "unshare --map-root-user --pid --mount-proc --kill-child "

TEST_EACH(a_signal_stops_it_as_pid_1, ROWS(stop_signals))
{
    test_needs_command(AS_PID_1 "true", "a process namespace");
    struct test_server *server = test_server_start_as(AS_PID_1 "$BUILD/beanstalkd", "");

    expect_field(dial(server), "stats", "pid", "1");
    const char *child =
        test_run(NULL, "grep -ls '^PPid:.%d$' /proc/[0-9]*/status", server->pid).out;
    pid_t pid = (pid_t)strtol(child + strcspn(child, "123456789"), NULL, 10);
    ck_assert_int_gt(pid, 1);
    kill(pid, stop_signals[_i]);
    ck_assert_int_eq(test_server_wait(server), 0);
}
