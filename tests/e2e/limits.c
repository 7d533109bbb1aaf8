/* The limits on memory, connections and watches. */
#include "steps.h"

#include <sys/resource.h>
#include <unistd.h>

TEST(over_the_memory_limit_puts_and_many_watches_fail_and_workers_drain)
{
    struct test_server *server = test_server_start("--max-memory 4M");
    struct test_client *producer = dial(server);

    expect_field(producer, "stats", "max-memory", "4194304");
    int jobs = fill_with_jobs(producer, 10000);
    ck_assert_int_gt(jobs * 10000, 3 << 20);
    ck_assert_int_lt(jobs * 10000, 4 << 20);
    ck_assert_int_gt(ask_number(producer, "stats", "memory-used"), jobs * 10000);
    jobs += fill_with_jobs(producer, 1);

    int tubes = 0;
    do
        say(producer, "watch tube%d", tubes++);
    while (tubes < 10000 && strcmp(hear(producer), "OUT_OF_MEMORY") != 0);
    ck_assert_str_eq(producer->reply, "OUT_OF_MEMORY");

    expect_closed(producer);
    drain_jobs(dial(server), jobs);
    put_job(dial(server), repeated('x', 10000));
}

TEST(a_stalled_body_counts_toward_the_memory_limit_and_gives_way)
{
    struct test_server *server = test_server_start("--max-memory 4M -z 4M");
    struct test_client *slow = dial(server), *other = dial(server);
    const char *put = test_format("put 0 0 60 3000000\r\n%s", repeated('x', 3000000));

    say_bytes(slow, put, strlen(put));
    AWAIT(ask_number(other, "stats", "memory-used") >= 3000000);
    ask(other, put, "INSERTED 1");
    ask(slow, "\r\nlist-tube-used", "OUT_OF_MEMORY");
    expect(slow, "USING default");
}

TEST(remembered_keys_count_toward_the_memory_limit)
{
    struct test_client *client = dial_new_server("--max-memory 1M");

    for (int id = 1;; id++) {
        say(client, "put 0 0 60 1 idp:%0200d:600\r\nx", id);
        if (strcmp(hear(client), "OUT_OF_MEMORY") == 0)
            break;
        ask(client, test_format("delete %d", id), "DELETED");
        ck_assert_int_lt(id * 200, 1 << 20);
    }
    ck_assert_int_gt(ask_number(client, "stats", "total-jobs"), 1000);
}

TEST(by_default_the_memory_limit_is_below_the_machines_memory)
{
    long limit = ask_number(dial_new_server(""), "stats", "max-memory");

    ck_assert_int_gt(limit, 0);
    ck_assert_int_lt(limit, (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

TEST(a_connection_over_the_limit_is_refused_at_once)
{
    struct test_server *server = test_server_start("--max-connections 2");
    struct test_client *first = dial(server), *second = dial(server), *third = dial(server);

    expect(third, "OUT_OF_MEMORY");
    expect_closed(third);
    put_job(second, "x");
    expect_field(first, "stats", "refused-connections", "1");
    hang_up(second);
    await_field(first, "stats", "current-connections", "1");
    expect_state(dial(server), 1, "ready");
}

TEST(a_refused_connection_can_still_write_its_first_put_and_read_why)
{
    struct test_server *server = test_server_start("--max-connections 1");
    struct test_client *member = dial(server), *refused = dial(server);

    await_field(member, "stats", "refused-connections", "1");
    say(refused, "put 0 0 60 30000");
    say(refused, "%s", repeated('x', 30000));
    expect(refused, "OUT_OF_MEMORY");
}

TEST(a_connection_watches_a_limited_number_of_tubes)
{
    enum { LIMIT = 1 << 17 };
    struct test_client *client = dial_new_server("");

    ask_numbered(client, "watch t", LIMIT - 1, "WATCHING ");
    ask(client, "watch t1", test_format("WATCHING %d", LIMIT));
    ask(client, "ignore default", test_format("WATCHING %d", LIMIT - 1));
    ask(client, "watch another", test_format("WATCHING %d", LIMIT));
    ask(client, "watch more", "OUT_OF_MEMORY");
}

TEST(a_server_that_has_no_descriptor_left_rests_and_then_accepts_again)
{
    struct test_server *server = test_server_start("");
    struct test_client *early = dial(server);
    struct rlimit usual;

    ask(early, "use a", "USING a");
    ck_assert(prlimit(server->pid, RLIMIT_NOFILE, NULL, &usual) == 0);
    /* No lower than this, or poll would refuse to watch the descriptors that it has. */
    struct rlimit tight = {0, usual.rlim_max};
    while (access(test_format("/proc/%d/fd/%d", server->pid, (int)tight.rlim_cur), F_OK) == 0)
        tight.rlim_cur++;
    ck_assert(prlimit(server->pid, RLIMIT_NOFILE, &tight, NULL) == 0);
    struct test_client *late = dial(server);
    test_server_await_log(server, "cannot take more connections");
    AWAIT(is_idle(server));
    ask(early, "use b", "USING b");

    ck_assert(prlimit(server->pid, RLIMIT_NOFILE, &usual, NULL) == 0);
    ask(late, "use c", "USING c");
}
