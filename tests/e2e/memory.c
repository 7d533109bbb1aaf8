/* How much memory the process takes from the system. Left out of sanitized builds. */
#include "steps.h"

#include <poll.h>

enum { MIB = 1 << 20 };

TEST(a_client_that_never_reads_costs_bounded_memory)
{
    struct test_server *server = test_server_start("");
    struct test_client *deaf = dial(server), *other = dial(server);
    struct pollfd writable = {.fd = deaf->fd, .events = POLLOUT};
    char requests[8 * 1024];

    put_jobs(other, 1, 60000);
    long before = test_server_resident_bytes(server);
    for (size_t i = 0; i < sizeof requests; i += 8)
        memcpy(requests + i, "peek 1\r\n", 8);
    for (long sent = 0; poll(&writable, 1, 100) == 1; sent += (long)sizeof requests) {
        say_bytes(deaf, requests, sizeof requests);
        ck_assert_msg(sent < 64 * MIB, "the server never stops reading");
    }
    expect_state(other, 1, "ready");
    ck_assert_int_lt(test_server_resident_bytes(server) - before, 8 * MIB);
}

static const char *const endless[] = {"put 0 0 60 4000000000\r\n", "use "};

TEST_EACH(a_refused_body_or_line_is_never_buffered, ROWS(endless))
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server);
    const char *filler = repeated('x', MIB);

    put_job(client, "x");
    long before = test_server_resident_bytes(server);
    say_bytes(client, endless[_i], strlen(endless[_i]));
    for (int i = 0; i < 64; i++)
        say_bytes(client, filler, MIB);
    ck_assert_int_lt(test_server_resident_bytes(server) - before, 2 * MIB);
}

TEST(an_announced_body_takes_no_memory_until_it_arrives)
{
    struct test_server *server = test_server_start("-z 100M");
    struct test_client *observer = dial(server);

    put_job(observer, "x");
    long before = test_server_resident_bytes(server);
    for (int i = 0; i < 4; i++)
        say(dial(server), "put 0 0 60 %d\r\nonly this", 100 * MIB);
    await_field(observer, "stats", "cmd-put", "5");
    ck_assert_int_lt(test_server_resident_bytes(server) - before, 16 * MIB);
}

TEST(when_the_system_refuses_memory_puts_fail_and_workers_drain)
{
    struct test_server *server =
        test_server_start_as("prlimit --as=48000000 $BUILD/beanstalkd", "--max-memory 1G");
    struct test_client *producer = dial(server), *worker = dial(server);
    int jobs = 0;

    for (int size = 60000; size > 0; size /= 8)
        jobs += fill_with_jobs(producer, size);
    ck_assert_int_gt(jobs, 100);
    drain_jobs(worker, jobs);
    put_job(producer, repeated('x', 60000));
}

TEST(the_memory_of_deleted_jobs_goes_back_to_the_system)
{
    enum { JOBS = 300000 };
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server);
    long empty = test_server_resident_bytes(server);

    put_jobs(client, JOBS + 1, 100);
    long taken = test_server_resident_bytes(server) - empty;
    ask_numbered(client, "delete ", JOBS, "DELETED");
    AWAIT_MSG(test_server_resident_bytes(server) - empty < taken / 5, "%ld of %ld bytes are kept",
              test_server_resident_bytes(server) - empty, taken);
    expect_state(client, JOBS + 1, "ready");
}
