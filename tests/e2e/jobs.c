/* The life of a job under the standard commands. */
#include "steps.h"

#include <sys/socket.h>

TEST(a_job_is_put_reserved_and_deleted)
{
    struct test_client *client = dial_new_server("");

    ask(client, "put 0 0 60 5\r\nhello", "INSERTED 1");
    ask(client, "reserve", "RESERVED 1 5\r\nhello");
    ask(client, "delete 1", "DELETED");
    ask(client, "delete 1", "NOT_FOUND");
    ask(client, "put 0 0 60 0\r\n", "INSERTED 2");
    ask(client, "reserve", "RESERVED 2 0\r\n");
    ask(client, "reserve-with-timeout 0", "TIMED_OUT");
}

TEST(a_body_holds_any_bytes)
{
    struct test_client *client = dial_new_server("");
    unsigned char body[65535];

    for (size_t i = 0; i < sizeof body; i++)
        body[i] = (unsigned char)(i * 7 + i / 256);
    memcpy(body, "\r\nquit\r\n", 8);
    say(client, "put 0 0 60 65535");
    say_bytes(client, body, sizeof body);
    ask(client, "", "INSERTED 1");
    say(client, "reserve");
    ck_assert_mem_eq(hear(client), "RESERVED 1 65535\r\n", 18);
    ck_assert_mem_eq(client->reply + 18, body, sizeof body);
}

TEST(a_refused_body_is_dropped)
{
    struct test_client *client = dial_new_server("");

    ask(client, test_format("put 0 0 60 65536\r\n%s", repeated('x', 65536)), "JOB_TOO_BIG");
    ask(client, "put 0 0 60 1\r\nx", "INSERTED 1");
}

TEST(a_body_must_end_where_it_said)
{
    struct test_client *client = dial_new_server("");

    say_bytes(client, "put 0 0 60 2\r\nabcd", 18);
    expect(client, "EXPECTED_CRLF");
    expect_field(client, "stats", "current-jobs-ready", "0");
}

TEST(put_takes_the_whole_range_of_its_arguments)
{
    struct test_client *client = dial_new_server("");

    ask(client, "put 4294967295 4294967295 4294967295 1\r\nx", "INSERTED 1");
    expect_job(client, 1, "pri", "4294967295");
    expect_job(client, 1, "delay", "4294967295");
    expect_job(client, 1, "ttr", "4294967295");
    ask(client, "put 007 0 0 1\r\nx", "INSERTED 2");
    expect_job(client, 2, "pri", "7");
    expect_job(client, 2, "ttr", "1");
}

TEST(reserve_takes_the_lowest_priority_and_id_of_all_watched_tubes)
{
    struct test_server *server = test_server_start("");
    struct test_client *worker = dial(server), *mail = dial_tube(server, "mail");

    ask(worker, "put 5 0 60 1\r\na", "INSERTED 1");
    ask(mail, "put 5 0 60 1\r\nb", "INSERTED 2");
    ask(worker, "put 5 0 60 1\r\nc", "INSERTED 3");
    ask(mail, "put 4 0 60 1\r\nd", "INSERTED 4");
    ask(dial_tube(server, "unwatched"), "put 0 0 60 1\r\ne", "INSERTED 5");
    ask(worker, "watch mail", "WATCHING 2");
    ask(worker, "reserve", "RESERVED 4 1\r\nd");
    ask(worker, "reserve", "RESERVED 1 1\r\na");
    ask(worker, "reserve", "RESERVED 2 1\r\nb");
    ask(worker, "reserve", "RESERVED 3 1\r\nc");
    ask(worker, "reserve-with-timeout 0", "TIMED_OUT");
}

TEST(waiting_workers_are_served_in_turn)
{
    struct test_server *server = test_server_start("");
    struct test_client *producer = dial(server), *workers[4];

    for (int i = 0; i < ROWS(workers); i++)
        start_waiting(workers[i] = dial(server), producer, i + 1);
    for (int i = 0; i < 2 * ROWS(workers); i++) {
        struct test_client *next = workers[i % ROWS(workers)];
        expect(next, test_format("RESERVED %ld 1\r\nx", put_job(producer, "x")));
        start_waiting(next, producer, ROWS(workers));
    }
}

TEST(commands_behind_a_waiting_reserve_run_after_it)
{
    struct test_server *server = test_server_start("");
    struct test_client *producer = dial(server), *worker = dial(server);

    ask(worker, "use a\r\nreserve\r\ndelete 1", "USING a");
    await_field(producer, "stats", "current-waiting", "1");
    say(worker, "list-tube-used");
    expect_silence(worker, 0.02);
    put_job(producer, "x");
    expect(worker, "RESERVED 1 1\r\nx");
    expect(worker, "DELETED");
    expect(worker, "USING a");
}

TEST(a_half_closed_connection_does_not_wait)
{
    struct test_server *server = test_server_start("");
    struct test_client *worker = dial(server);

    start_waiting(worker, dial(server), 1);
    shutdown(worker->fd, SHUT_WR);
    expect(worker, "TIMED_OUT");
    expect_closed(worker);
}

TEST(a_closed_connection_gives_its_jobs_back)
{
    struct test_server *server = test_server_start("");
    struct test_client *first = dial(server), *second = dial(server);

    reserve_job(first, put_job(first, "a"));
    reserve_job(first, put_job(first, "b"));
    start_waiting(second, first, 1);
    hang_up(first);
    expect(second, "RESERVED 1 1\r\na");
    expect_state(second, 2, "ready");
    expect_job(second, 2, "timeouts", "0");
}

TEST(reserve_job_takes_any_job_that_is_not_reserved)
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    ask(client, "reserve-job 1", "RESERVED 1 1\r\na");
    ask(client, "reserve-job 2", "RESERVED 2 1\r\nb");
    ask(client, "reserve-job 3", "NOT_FOUND");
    ask(client, "reserve-job 4", "RESERVED 4 1\r\nd");
    expect_field(client, "stats", "current-jobs-reserved", "4");
}

TEST(delete_takes_a_job_in_any_state)
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    for (int id = 1; id <= 4; id++) {
        ask(client, test_format("delete %d", id), "DELETED");
        ask(client, test_format("peek %d", id), "NOT_FOUND");
    }
}

TEST(only_the_holder_acts_on_a_reserved_job)
{
    struct test_server *server = test_server_start("");
    struct test_client *holder = dial(server), *other = dial(server);

    put_one_in_each_state(holder);
    ask(other, "delete 3", "NOT_FOUND");
    for (int id = 1; id <= 4; id++) {
        ask(other, test_format("release %d 0 0", id), "NOT_FOUND");
        ask(other, test_format("bury %d 0", id), "NOT_FOUND");
        ask(other, test_format("touch %d", id), "NOT_FOUND");
    }
    ask(holder, "touch 3", "TOUCHED");
}

static const char *const on_a_missing_job[] = {
    "reserve-job 1", "delete 1",     "release 1 0 0", "bury 1 0", "touch 1",
    "kick-job 1",    "stats-job 1",  "peek 1",        "peek 0",   "peek 18446744073709551615",
    "peek-ready",    "peek-delayed", "peek-buried",
};

TEST(a_missing_job_is_not_found)
{
    struct test_client *client = dial_new_server("");

    for (int i = 0; i < ROWS(on_a_missing_job); i++)
        ask(client, on_a_missing_job[i], "NOT_FOUND");
}

TEST(release_and_bury_set_the_priority)
{
    struct test_client *client = dial_new_server("");

    reserve_job(client, put_job(client, "x"));
    ask(client, "release 1 7 0", "RELEASED");
    expect_state(client, 1, "ready");
    expect_job(client, 1, "pri", "7");
    reserve_job(client, 1);
    ask(client, "release 1 8 600", "RELEASED");
    expect_state(client, 1, "delayed");
    expect_job(client, 1, "delay", "600");
    reserve_job(client, 1);
    ask(client, "bury 1 9", "BURIED");
    expect_state(client, 1, "buried");
    expect_job(client, 1, "pri", "9");
}

TEST(peeks_show_the_head_of_each_queue_of_the_used_tube)
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    ask(client, "put 0 300 60 1\r\ne", "INSERTED 5");
    ask(client, "peek-ready", "FOUND 1 1\r\na");
    ask(client, "peek-delayed", "FOUND 5 1\r\ne");
    ask(client, "peek-buried", "FOUND 4 1\r\nd");
    ask(client, "use other", "USING other");
    ask(client, "peek-ready", "NOT_FOUND");
    ask(client, "peek 3", "FOUND 3 1\r\nc");
    expect_job(client, 1, "reserves", "0");
    expect_job(client, 3, "reserves", "1");
}

TEST(kick_takes_buried_jobs_in_order_and_only_then_delayed_ones)
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    bury_job(client, 1);
    ask(client, "kick 0", "KICKED 0");
    ask(client, "kick 1", "KICKED 1");
    expect_state(client, 4, "ready");
    ask(client, "kick 10", "KICKED 1");
    expect_state(client, 2, "delayed");
    ask(client, "kick 10", "KICKED 1");
    expect_state(client, 2, "ready");
    ask(client, "kick 10", "KICKED 0");
}

TEST(kick_job_takes_a_buried_or_delayed_job)
{
    struct test_client *client = dial_new_server("");

    put_one_in_each_state(client);
    ask(client, "use other", "USING other");
    ask(client, "kick-job 1", "NOT_FOUND");
    ask(client, "kick-job 2", "KICKED");
    ask(client, "kick-job 3", "NOT_FOUND");
    ask(client, "kick-job 4", "KICKED");
    expect_field(client, "stats", "current-jobs-ready", "3");
}

TEST(quit_closes_after_the_earlier_replies)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server);

    ask(client, "put 0 0 60 1\r\nx\r\npeek 1\r\nquit\r\ndelete 1", "INSERTED 1");
    expect(client, "FOUND 1 1\r\nx");
    expect_closed(client);
    expect_state(dial(server), 1, "ready");
}
