/* beanstalkctl on a terminal. */
#include "ctl/run.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

struct session {
    pid_t pid;
    int master, slave;
    char screen[1 << 16]; /* what has been written since the last thing seen */
    size_t length;
};

static struct session *start_session(const char *command)
{
    struct session *session = test_keep(calloc(1, sizeof *session));

    setenv("TERM", "xterm", true);
    setenv("HOME", test_directory(), true);
    session->master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    ck_assert_int_eq(unlockpt(session->master), 0);
    session->slave = open(ptsname(session->master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    ck_assert_int_eq(ioctl(session->master, TIOCSWINSZ, &(struct winsize){8, 80, 0, 0}), 0);
    session->pid =
        test_spawn(test_format("exec %s", command), session->slave, session->slave, session->slave);
    return session;
}

static bool has_shown(struct session *session, const char *text)
{
    ssize_t count = read(session->master, session->screen + session->length,
                         sizeof session->screen - 1 - session->length);
    session->length += count > 0 ? count : 0;
    session->screen[session->length] = '\0';

    const char *found = strstr(session->screen, text);
    if (!found)
        return false;
    found += strlen(text);
    session->length = strlen(found);
    memmove(session->screen, found, session->length + 1);
    return true;
}

static void see(struct session *session, const char *text)
{
    AWAIT_MSG(has_shown(session, text), "no '%s' in: %.1000s", text, session->screen);
}

static bool is_raw(const struct session *session)
{
    struct termios modes;
    ck_assert_int_eq(tcgetattr(session->slave, &modes), 0);
    return !(modes.c_lflag & ICANON);
}

static void type(struct session *session, const char *keys)
{
    ck_assert_int_eq(write(session->master, keys, strlen(keys)), strlen(keys));
}

static void type_at_prompt(struct session *session, const char *prompt, const char *keys)
{
    see(session, prompt);
    AWAIT(is_raw(session));
    type(session, keys);
}

TEST_EACH(flush_asks_first, 2)
{
    struct test_client *client = aim_at_new_server("");

    put_one_in_each_state(client);
    struct session *session = start_session("$ctl flush default");
    see(session, "Delete 3 jobs from default on 127.0.0.1:");
    type(session, _i ? "y\n" : "\n");
    ck_assert_int_eq(test_wait(session->pid), _i ? 0 : 1);
    expect_field(client, "stats", "current-jobs-ready", _i ? "0" : "1");
}

static const char *const policy_questions[][2] = {
    {"$ctl policy default ttl=10ms", "Delete 2 waiting jobs, past the ttl, on 127.0.0.1:"},
    {"sh -c 'echo default ttl=1h >$HOME/f; $ctl policy -f $HOME/f'",
     "1h\r\nMake these changes on "},
};

TEST_EACH(policy_asks_first, 2 * ROWS(policy_questions))
{
    bool agrees = _i % 2;

    put_jobs(aim_at_new_server(""), 2, 1);
    test_sleep(0.02);
    struct session *session = start_session(policy_questions[_i / 2][0]);
    see(session, policy_questions[_i / 2][1]);
    type(session, agrees ? "y\n" : "\n");
    ck_assert_int_eq(test_wait(session->pid), !agrees);
    expect_output("$ctl policy | wc -l", agrees ? "1\n" : "0\n");
}

TEST(even_a_bare_body_is_escaped)
{
    put_job(aim_at_new_server(""), "\033]0;title\a");
    struct session *session = start_session("$ctl show 1 --body");
    see(session, "\\x1b]0;title\\x07");
    ck_assert_int_eq(test_wait(session->pid), 0);
}

TEST(long_work_shows_progress)
{
    aim_at_new_server("");
    struct session *session = start_session(
        "sh -c 'while [ ! -e $HOME/seen ]; do seq 5000; sleep 0.05; done | $ctl put a --lines'");
    see(session, " jobs in (");
    output_of(NULL, ": >$HOME/seen");
    see(session, "\033[Kput ");
    ck_assert_int_eq(test_wait(session->pid), 0);
}

TEST(top_follows_the_server_and_restores_the_terminal)
{
    struct test_server *server = aim_at(test_server_start(""));

    output_of(NULL, "for tube in a b c d; do $ctl put $tube x; done");
    struct session *session = start_session("$ctl top --interval 100ms");
    see(session, "4 ready");
    see(session, "tubes 1-3 of 5 by READY");
    type(session, "\033[Bs");
    see(session, "tubes 2-4 of 5 by DELAYED");
    test_server_stop(server);
    see(session, "Trying again");
    test_server_restart(server);
    see(session, "0 ready");
    ck_assert(is_raw(session));
    type(session, "q");
    see(session, "\033[?1049l");
    ck_assert_int_eq(test_wait(session->pid), 0);
    ck_assert(!is_raw(session));
}

TEST(top_shows_rates_in_a_pipe)
{
    struct test_client *client = aim_at_new_server("");
    struct background top = start_background("$ctl top --interval 50ms", test_capture(""));

    await_log(top, " 0 put/s  0 done/s\n");
    put_jobs(client, 1000, 1);
    await_log(top, "1000 ready");
    kill(top.pid, SIGTERM);
    test_wait(top.pid);
    const char *log = log_of(top);
    ck_assert_int_lt(occurrences(log, " 0 put/s"), occurrences(log, " put/s"));
    ck_assert_int_eq(occurrences(log, "\033"), 0);
}

TEST(the_shell_completes_remembers_and_can_be_interrupted)
{
    struct test_client *client = aim_at_new_server("");

    expect_output("$ctl put newsletters x", "1\n");
    /* libedit never frees its copy of the name of a key's function. */
    const char *known = test_format("%s/leaks", test_directory());
    output_of("leak:wcsdup\n", test_format("cat >%s", known));
    setenv("LSAN_OPTIONS", test_format("print_suppressions=0:suppressions=%s", known), true);
    struct session *session = start_session("$ctl shell");
    type_at_prompt(session, "default> ", "us\tnew\t\n");
    type_at_prompt(session, "newsletters> ", "put hello\n");
    see(session, "INSERTED 2");
    type_at_prompt(session, "newsletters> ", "\033[A\n");
    see(session, "INSERTED 3");
    type_at_prompt(session, "newsletters> ", "auth secret-of-some-length\n");
    see(session, "AUTHENTICATED");
    type_at_prompt(session, "newsletters> ", "reserve\n");
    await_field(client, "stats", "current-waiting", "1");
    AWAIT(strstr(output_of(NULL, test_format("cat /proc/%d/stat", session->pid)), ") S "));
    kill(session->pid, SIGINT);
    see(session, "this is a new connection");
    type_at_prompt(session, "default> ", "\004");
    ck_assert_int_eq(test_wait(session->pid), 0);
    expect_body(client, 3, "hello");
    expect_output("grep -c 'hello\\|secret' $HOME/.beanstalkctl_history", "1\n");
}
