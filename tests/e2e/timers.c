/* Real timers. They must never fire early; how late they are depends on the machine's load, so
 * that is left to the benchmarks. */
#include "steps.h"

#include <time.h>
#include <unistd.h>

TEST(delays_timeouts_and_pauses_take_fractions_of_a_second)
{
    struct test_client *client = dial_new_server("");
    double start = test_now();

    ask(client, "reserve-with-timeout 0.05", "TIMED_OUT");
    assert_lasted(start, 0.05);

    start = test_now();
    ask(client, "put 0 0.075 60 1\r\nx", "INSERTED 1");
    ask(client, "reserve", "RESERVED 1 1\r\nx");
    assert_lasted(start, 0.075);

    start = test_now();
    ask(client, "release 1 0 0.1", "RELEASED");
    ask(client, "reserve", "RESERVED 1 1\r\nx");
    assert_lasted(start, 0.1);

    start = test_now();
    ask(client, "release 1 0 0", "RELEASED");
    ask(client, "pause-tube default 0.05", "PAUSED");
    ask(client, "reserve", "RESERVED 1 1\r\nx");
    assert_lasted(start, 0.05);
}

TEST(a_waiting_holder_is_warned_a_second_before_its_deadline)
{
    struct test_client *worker = dial_new_server("");
    double start = test_now();

    ask(worker, "put 0 0 2 1\r\nx\r\nreserve\r\nreserve", "INSERTED 1");
    expect(worker, "RESERVED 1 1\r\nx");
    expect(worker, "DEADLINE_SOON");
    assert_lasted(start, 1);
}

TEST(in_its_last_second_a_holder_gets_a_ready_job_but_does_not_wait)
{
    struct test_client *worker = dial_new_server("");

    ask(worker, "put 0 0 1 1\r\na", "INSERTED 1");
    put_job(worker, "b");
    ask(worker, "reserve\r\nreserve\r\nreserve\r\nreserve-with-timeout 0", "RESERVED 1 1\r\na");
    expect(worker, "RESERVED 2 1\r\nb");
    expect(worker, "DEADLINE_SOON");
    expect(worker, "DEADLINE_SOON");
}

TEST(touch_restarts_the_time_to_run)
{
    struct test_server *server = test_server_start("");
    struct test_client *slow = dial(server), *next = dial(server);

    ask(slow, "put 0 0 1 1\r\nx", "INSERTED 1");
    reserve_job(slow, 1);
    say(next, "reserve");
    test_sleep(0.1);
    double start = test_now();
    ask(slow, "touch 1", "TOUCHED");
    expect(next, "RESERVED 1 1\r\nx");
    assert_lasted(start, 1);
    ask(slow, "delete 1", "NOT_FOUND");
    expect_job(slow, 1, "timeouts", "1");
}

TEST(time_left_rounds_down_even_in_one_batch)
{
    struct test_client *client = dial_new_server("");

    ask(client, "put 0 0 10 1\r\nx\r\nreserve\r\nstats-job 1\r\ntouch 1\r\nstats-job 1",
        "INSERTED 1");
    expect(client, "RESERVED 1 1\r\nx");
    assert_contains(hear(client), "\ntime-left: 9\n");
    expect(client, "TOUCHED");
    assert_contains(hear(client), "\ntime-left: 9\n");
    ask(client, "release 1 0 10\r\nstats-job 1", "RELEASED");
    assert_contains(hear(client), "\ntime-left: 9\n");
    ask(client, "pause-tube default 10\r\nstats-tube default", "PAUSED");
    assert_contains(hear(client), "\npause-time-left: 9\n");
}

TEST(the_jobs_of_300_silent_workers_all_come_back)
{
    struct test_server *server = test_server_start("");
    struct test_client *producer = dial(server);

    for (int i = 0; i < 300; i++) {
        struct test_client *worker = dial(server);
        say(worker, "put 0 0 1 1\r\nx\r\nreserve");
        assert_contains(hear(worker), "INSERTED");
        assert_contains(hear(worker), "RESERVED");
    }
    await_field(producer, "stats", "current-jobs-ready", "300");
    ck_assert_int_ge(ask_number(producer, "stats", "job-timeouts"), 300);
}

static const long wall_clock_shifts[] = {3600, -3600};

TEST_EACH(moving_the_wall_clock_has_no_effect, ROWS(wall_clock_shifts))
{
    const char *link = test_format("%s/shift", test_directory());
    const char *shifted = test_format(PRELOAD("wall-clock.so") "WALL_CLOCK_SHIFT=%s", link);
    struct test_server *server =
        test_server_start_as(test_format("%s $BUILD/beanstalkd", shifted), "");
    struct test_client *client = dial(server), *worker = dial_tube(server, "soon");

    put_one_in_each_state(client);
    ask(client, "pause-tube default 600", "PAUSED");
    ask(worker, "put 0 0.1 60 1\r\ne", "INSERTED 5");

    ck_assert_int_eq(symlink(test_format("%ld", wall_clock_shifts[_i]), link), 0);
    long seen = strtol(test_run(NULL, "%s $BUILD/now", shifted).out, NULL, 10);
    ck_assert_int_lt(labs(seen - time(NULL) - wall_clock_shifts[_i]), 60);

    ask(worker, "reserve", "RESERVED 5 1\r\ne");
    expect_state(client, 2, "delayed");
    expect_state(client, 3, "reserved");
    ck_assert_int_lt(ask_number(client, "stats-job 2", "time-left"), 600);
    ck_assert_int_lt(ask_number(client, "stats-job 2", "age"), 60);
    ck_assert_int_gt(ask_number(client, "stats-tube default", "pause-time-left"), 540);
    ck_assert_int_lt(ask_number(client, "stats", "uptime"), 60);
}
