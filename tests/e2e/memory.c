/* How much memory the process takes from the system. Left out of sanitized builds. */
#include "steps.h"
#include "support/rng.h"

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
        test_server_start_as("prlimit --as=56000000 $BUILD/beanstalkd", "--max-memory 1G");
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

/* Sends the commands together. Returns how many of their `count` replies were OUT_OF_MEMORY. */
static int count_refusals(struct test_client *client, const char *commands, size_t size, int count)
{
    int refusals = 0;

    say_bytes(client, commands, size);
    while (count-- > 0)
        refusals += strcmp(hear(client), "OUT_OF_MEMORY") == 0;
    return refusals;
}

/* Puts until one is refused, which memory-used must explain. Returns the highest id. */
static long fill(struct test_client *client, long limit, int size)
{
    static char puts[2 * MIB];
    int count = 1 + 100000 / (size + 100), refusals = 0;

    while (refusals == 0) {
        char *end = puts;
        for (int i = 0; i < count; i++)
            end += sprintf(end, "put 0 0 60 %d\r\n%*s\r\n", size, size, "");
        refusals = count_refusals(client, puts, (size_t)(end - puts), count);
    }
    ck_assert_int_gt(ask_number(client, "stats", "memory-used"), limit - limit / 8 - size);
    return ask_number(client, "stats", "total-jobs");
}

/* Reserves each job from `first` on, or one in so many. Then it buries it, or else delays it. */
static void fail_jobs(struct test_client *client, long first, long last, int step, bool buries)
{
    for (long id = first; id <= last;) {
        char lines[8192], *end = lines;
        int count = 0;
        for (; id <= last && count < 200; id += step, count += 2) {
            end += sprintf(end, "reserve-job %ld\r\n", id);
            end += sprintf(end, buries ? "bury %ld 0\r\n" : "release %ld 0 999\r\n", id);
        }
        ck_assert_int_eq(count_refusals(client, lines, (size_t)(end - lines), count), 0);
    }
}

static void flush(struct test_client *client, const char *state)
{
    say(client, "flush-tube default %s", state);
    assert_contains(hear(client), "FLUSHED ");
}

static const struct {
    int kept_one_in, later_size;
} survivals[] = {{200, 1000}, {200, 60000}, {3, 1000}, {3, 60000}};

TEST_EACH(a_few_buried_jobs_keep_no_puts_out, ROWS(survivals))
{
    enum { LIMIT = 64 * MIB };
    struct test_server *server = test_server_start("--max-memory 64M");
    struct test_client *client = dial(server);
    int size = survivals[_i].later_size;

    long old = fill(client, LIMIT, 200);
    fail_jobs(client, 1, old, survivals[_i].kept_one_in, true);
    flush(client, "ready");
    long kept = ask_number(client, "stats", "current-jobs-buried");
    long young = fill(client, LIMIT, size) - old;
    ck_assert_int_gt(kept * 200 + young * size, LIMIT / 2);
    expect_peak_within_bounds(server, LIMIT);
}

TEST_EACH(the_process_stays_within_bounds_over_any_history, 3)
{
    enum { LIMIT = 48 * MIB, ROUNDS = 5 };
    struct test_server *server = test_server_start("--max-memory 48M -z 1M");
    struct test_client *client = dial(server);
    struct rng rng = {_i};

    for (long round = 0, last = 0; round < ROUNDS; round++) {
        long first = last + 1;
        int size = round == 0 ? 1 : 1 + (int)rng_below(&rng, MIB >> rng_below(&rng, 14));

        last = fill(client, LIMIT, size);
        fail_jobs(client, first, last, 1, false);
        fail_jobs(client, first, last, 8 + (int)rng_below(&rng, 200), true);
        flush(client, "delayed");
    }
    expect_peak_within_bounds(server, LIMIT);
}

TEST(watches_stay_within_bounds)
{
    struct test_server *server = test_server_start("--max-memory 16M");
    int refusals = 0;

    for (int i = 0; i < 100; i++) {
        struct test_client *client = dial(server);
        const char *reply = "";
        for (int tube = 0; tube < 10000 && reply;) {
            char lines[2048], *end = lines;
            for (int j = 0; j < 100; j++)
                end += sprintf(end, "watch t%d\r\n", tube++);
            say_bytes(client, lines, (size_t)(end - lines));
            for (int j = 0; j < 100 && reply; j++)
                reply = hear_unless_closed(client);
        }
        refusals += !reply;
    }
    ck_assert_int_gt(refusals, 0);
    dial_tube(server, "new");
    expect_peak_within_bounds(server, 16 * MIB);
}

TEST(remembered_keys_that_have_moved_are_still_stored)
{
    struct test_server *server =
        test_server_start(test_format("--max-memory 16M -b %s -F", test_directory()));
    struct test_client *client = dial(server);
    enum { KEYS = 30000, KEPT_ONE_IN = 100 };

    /* The keys that are forgotten leave gaps, as do the jobs. */
    for (int key = 0; key < KEYS;) {
        char lines[8192], *end = lines;
        for (int i = 0; i < KEPT_ONE_IN; i++, key++)
            end += sprintf(end, "put 0 0 60 0 idp:k%d%s\r\n\r\n", key, i == 0 ? ":3600" : "");
        ck_assert_int_eq(count_refusals(client, lines, (size_t)(end - lines), KEPT_ONE_IN), 0);
    }
    flush(client, "ready");
    for (int round = 0; round < 4; round++) { /* enough for the log to be compacted */
        long before = ask_number(client, "stats", "total-jobs");
        ck_assert_int_gt((fill(client, 16 * MIB, 60000) - before) * 60000, 14 * MIB);
        flush(client, "ready");
    }
    test_server_stop(server);
    test_server_restart(server);
    client = dial(server);
    for (int key = 0; key < KEYS; key += KEPT_ONE_IN)
        ask(client, test_format("put 0 0 60 0 idp:k%d\r\n", key),
            test_format("INSERTED %d DELETED", key + 1));
}
