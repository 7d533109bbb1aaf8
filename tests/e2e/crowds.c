/* More connections want a reply than one turn of the loop sends: none is forgotten or starved. */
#include "steps.h"

#include <sys/socket.h>

enum { CROWD = 200 };

struct crowd {
    struct test_server *server;
    struct test_client *members[CROWD], *outsider;
};

static struct crowd gather(const char *flags)
{
    struct crowd crowd = {.server = test_server_start(flags)};

    crowd.outsider = dial(crowd.server);
    for (int i = 0; i < CROWD; i++) {
        crowd.members[i] = dial(crowd.server);
        ask(crowd.members[i], "list-tube-used", "USING default");
    }
    return crowd;
}

static const char *log_flag(bool has_log)
{
    return has_log ? test_format("-b %s", test_directory()) : "";
}

/* The server is frozen meanwhile, so that it finds them all in one turn. */
static void say_at_once(const struct crowd *crowd, const char *lines, bool is_last)
{
    test_server_freeze(crowd->server);
    for (int i = 0; i < CROWD; i++) {
        say(crowd->members[i], "%s", lines);
        if (is_last)
            shutdown(crowd->members[i]->fd, SHUT_WR);
    }
    test_server_thaw(crowd->server);
}

static void start_all_waiting(const struct crowd *crowd, const char *lines)
{
    say_at_once(crowd, lines, false);
    await_field(crowd->outsider, "stats", "current-waiting", test_format("%d", CROWD));
}

TEST_EACH(waiters_that_are_woken_together_all_go_on, 2)
{
    struct crowd crowd = gather(log_flag(_i));

    start_all_waiting(&crowd, "reserve\r\nlist-tube-used");
    put_jobs(crowd.outsider, CROWD, 1);
    for (int i = 0; i < CROWD; i++) {
        assert_contains(hear(crowd.members[i]), "RESERVED ");
        expect(crowd.members[i], "USING default");
    }
}

/* By quitting or by hanging up, with a log or without. */
TEST_EACH(clients_that_leave_together_all_get_their_last_replies, 4)
{
    struct crowd crowd = gather(log_flag(_i & 1));
    bool quits = _i & 2;

    say_at_once(&crowd, quits ? "put 0 0 60 1\r\nx\r\nquit" : "put 0 0 60 1\r\nx", !quits);
    for (int i = 0; i < CROWD; i++) {
        assert_contains(hear(crowd.members[i]), "INSERTED ");
        expect_closed(crowd.members[i]);
    }
    ck_assert_int_eq(ask_number(crowd.outsider, "stats", "current-jobs-ready"), CROWD);
}

TEST_EACH(waiters_that_hang_up_together_are_all_closed, 2)
{
    struct crowd crowd = gather(log_flag(_i));

    start_all_waiting(&crowd, "reserve");
    test_server_freeze(crowd.server);
    for (int i = 0; i < CROWD; i++)
        shutdown(crowd.members[i]->fd, SHUT_WR);
    test_server_thaw(crowd.server);
    for (int i = 0; i < CROWD; i++) {
        expect(crowd.members[i], "TIMED_OUT");
        expect_closed(crowd.members[i]);
    }
}

/* The outsider's socket is ready in every turn, as is that of anyone who reads a long reply: it has
 * hung up behind more input than the server reads ahead. Its `stats` shows how long it waited. */
TEST(a_client_that_is_always_ready_is_not_kept_behind_a_busy_crowd)
{
    enum { KICKS = 4096, PADDING = 8192 };
    static const char kick[] = "kick 1\r\n";
    struct crowd crowd = gather("");
    char *kicks = repeated(0, KICKS * strlen(kick));

    for (char *end = kicks; end < kicks + KICKS * strlen(kick);)
        end = stpcpy(end, kick);
    test_server_freeze(crowd.server);
    for (int i = 0; i < CROWD; i++)
        say_bytes(crowd.members[i], kicks, strlen(kicks));
    say(crowd.outsider, "reserve\r\nstats\r\n%s", repeated('x', PADDING));
    shutdown(crowd.outsider->fd, SHUT_WR);
    test_server_thaw(crowd.server);

    expect(crowd.outsider, "TIMED_OUT");
    assert_contains(hear(crowd.outsider), "cmd-kick: ");
    long kicks_before = strtol(strstr(crowd.outsider->reply, "cmd-kick:") + 9, NULL, 10);
    ck_assert_int_lt(kicks_before, CROWD * KICKS / 2);
}
