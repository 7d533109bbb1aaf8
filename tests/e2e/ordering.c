/* What a turn of the loop must do first, and what it must not fall behind with. */
#include "steps.h"

#include <unistd.h>

static const char *const last_words[] = {
    "", "touch 1\r\n", "watch none\r\nignore default\r\nreserve\r\n", "put 0 0 60 9\r\nhalf"};

/* The other's socket is the first to be ready, and the close may hide behind data. */
TEST_EACH(a_close_is_seen_by_a_command_sent_after_it, ROWS(last_words))
{
    struct test_server *server = test_server_start("");
    struct test_client *leaver = dial(server), *other = dial(server);

    reserve_job(leaver, put_job(other, "x"));
    test_server_freeze(server);
    say_bytes(other, "reserve-with", 12);
    say_bytes(leaver, last_words[_i], strlen(last_words[_i]));
    hang_up(leaver);
    say(other, "-timeout 0");
    test_server_thaw(server);
    expect(other, "RESERVED 1 1\r\nx");
}

TEST(a_worker_that_has_closed_is_handed_no_job)
{
    struct test_server *server = test_server_start("");
    struct test_client *holder = dial(server), *waiter = dial(server), *other = dial(server);

    reserve_job(holder, put_job(other, "x"));
    start_waiting(waiter, other, 1);
    test_server_freeze(server);
    hang_up(holder);
    hang_up(waiter);
    test_server_thaw(server);
    expect_job(other, 1, "reserves", "1");
}

TEST_EACH(no_close_is_missed_at_full_speed, 2)
{
    struct test_server *server = test_server_start(_i ? "--no-spin" : "");
    struct test_client *other = dial(server);

    put_job(other, "x");
    for (int i = 0; i < 500; i++) {
        struct test_client *leaver = dial(server);
        ask(leaver, "reserve-with-timeout 0", "RESERVED 1 1\r\nx");
        say(other, "list-tube-used"); /* so that it is being read just as the close comes */
        hang_up(leaver);
        say(other, "peek-ready");
        expect(other, "USING default");
        expect(other, "FOUND 1 1\r\nx");
    }
}

/* A crowd is read before any of it is run. The close and the command after it come meanwhile. */
TEST(no_close_is_missed_while_a_crowd_is_read)
{
    struct test_server *server = test_server_start("");
    struct test_client *other = dial(server), *crowd[100];

    put_job(other, "x");
    for (int i = 0; i < ROWS(crowd); i++)
        crowd[i] = dial(server);
    for (int round = 0; round < 50; round++) {
        struct test_client *leaver = dial(server);
        ask(leaver, "reserve-with-timeout 0", "RESERVED 1 1\r\nx");
        test_server_freeze(server);
        for (int i = 0; i < ROWS(crowd); i++)
            say(crowd[i], "list-tube-used");
        say(other, "list-tube-used");
        test_server_thaw(server);
        for (double until = test_now() + round * 4e-6; test_now() < until;)
            continue;
        hang_up(leaver);
        say(other, "peek-ready");
        expect(other, "USING default");
        expect(other, "FOUND 1 1\r\nx");
    }
}

/* A slow machine only makes fewer jobs in the time of a delay, so load cannot fail this. */
TEST(timers_keep_up_with_saturating_pipelines)
{
    enum { PRODUCERS = 8, PUTS = 30000 };
    struct test_server *server = test_server_start("");
    struct test_client *producers[PRODUCERS];
    pid_t writers[PRODUCERS];
    const char *path = test_format("%s/puts", test_directory());

    FILE *file = fopen(path, "we");
    for (int i = 0; i < PUTS; i++)
        fputs("put 0 0.001 60 0\r\n\r\n", file);
    ck_assert(fputs("stats-tube default\r\n", file) >= 0 && fclose(file) == 0);

    test_server_freeze(server);
    for (int i = 0; i < PRODUCERS; i++) {
        producers[i] = dial(server);
        writers[i] = test_spawn(test_format("exec cat %s", path), STDIN_FILENO, producers[i]->fd,
                                STDERR_FILENO);
    }
    test_sleep(0.1);
    test_server_thaw(server);
    for (int i = 0; i < PRODUCERS; i++) {
        while (test_starts_with(hear(producers[i]), "INSERTED "))
            continue;
        const char *delayed = strstr(producers[i]->reply, "delayed: ");
        ck_assert_int_lt(strtol(strchr(delayed, ' '), NULL, 10), PRODUCERS * PUTS / 6);
        test_wait(writers[i]);
    }
}
