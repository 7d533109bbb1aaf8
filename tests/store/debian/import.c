/* An upgrade in place, from a directory that $REFERENCE, Debian's beanstalkd, has just written. */
#include "e2e/log_steps.h"

enum { JOBS = 300 };

static const char *const kept_fields[] = {"tube",     "state",    "pri",      "delay",  "ttr",
                                          "reserves", "timeouts", "releases", "buries", "kicks"};

static struct test_server *start_old(const char *directory)
{
    return test_server_start_as("$REFERENCE", test_format("-b %s -s 16384", directory));
}

static void make_history(struct test_client *client)
{
    for (int id = 1; id <= JOBS; id++) {
        ask(client, test_format("use t%d", id % 3), test_format("USING t%d", id % 3));
        ask(client,
            test_format("put %d %d %d %d\r\n%0*d", id, id % 7 ? 0 : 900, id, id + 3, id + 3, id),
            test_format("INSERTED %d", id));
    }
    for (int id = JOBS; id > 0; id--) {
        if (id % 4 == 0) {
            ask(client, test_format("delete %d", id), "DELETED");
        } else if (id % 5 == 0) {
            bury_job(client, id);
        } else if (id % 11 == 0) {
            reserve_job(client, id);
            ask(client, test_format("release %d 77 800", id), "RELEASED");
        }
    }
    ask(client, "kick 2", "KICKED 2");
}

static const char *describe(struct test_client *client, int id)
{
    say(client, "peek %d", id);
    const char *text = test_format("%s", hear(client));
    for (int i = 0; i < ROWS(kept_fields) && test_starts_with(text, "FOUND"); i++)
        text = test_format("%s %s", text,
                           ask_field(client, test_format("stats-job %d", id), kept_fields[i]));
    return text;
}

TEST(takes_over_every_job)
{
    const char *directory = test_directory(), *jobs[JOBS + 1];
    struct test_server *old = start_old(directory);
    struct test_client *client = dial(old);
    make_history(client);
    for (int id = 1; id <= JOBS; id++)
        jobs[id] = describe(client, id);
    say(client, "peek-buried");
    const char *first_buried = test_format("%s", hear(client));

    assert_contains(refusal_on(directory), "another server is using it");
    test_server_kill(old);
    const char *sum = test_run(NULL, "cat %s/binlog.* | cksum", directory).out;

    struct test_server *server = start_on(directory, "");
    test_server_await_log(server, "imported");
    ck_assert_str_eq(test_run(NULL, "cat %s/imported.binlog.* | cksum", directory).out, sum);
    for (int start = 0; start < 2; start++) {
        client = start == 0 ? dial(server) : crash(server);
        for (int id = 1; id <= JOBS; id++)
            ck_assert_str_eq(describe(client, id), jobs[id]);
        ask(client, "use t0", "USING t0");
        ask(client, "peek-buried", first_buried);
        ck_assert_int_gt(ask_number(client, "stats-job 7", "time-left"), 800);
    }
    ck_assert_int_eq(put_job(client, "new"), JOBS + 1);
}

TEST(keeps_the_old_server_out)
{
    const char *directory = test_directory();
    put_job(dial(start_on(directory, "")), "a");
    struct test_run run =
        test_run(NULL, "exec $REFERENCE -l 127.0.0.1 -p %d -b %s", test_port(), directory);
    ck_assert_int_ne(run.status, 0);
    assert_contains(run.err, "lock");
}
