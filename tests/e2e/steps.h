/* Steps that several end-to-end suites share. */
#pragma once

#include "support/script.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* The only client of a new server. */
static inline struct test_client *dial_new_server(const char *flags)
{
    return dial(test_server_start(flags));
}

/* A new client that watches only `tube`, and uses it. */
static inline struct test_client *dial_tube(const struct test_server *server, const char *tube)
{
    struct test_client *client = dial(server);

    ask(client, test_format("use %s", tube), test_format("USING %s", tube));
    ask(client, test_format("watch %s", tube), "WATCHING 2");
    ask(client, "ignore default", "WATCHING 1");
    return client;
}

/* Sends `reserve`, and returns once `observer` sees that it is the `position`th to wait. */
static inline void start_waiting(struct test_client *worker, struct test_client *observer,
                                 int position)
{
    say(worker, "reserve");
    await_field(observer, "stats", "current-waiting", test_format("%d", position));
}

static inline void expect_job(struct test_client *client, long id, const char *key,
                              const char *value)
{
    expect_field(client, test_format("stats-job %ld", id), key, value);
}

static inline void expect_state(struct test_client *client, long id, const char *state)
{
    expect_job(client, id, "state", state);
}

static inline void reserve_job(struct test_client *client, long id)
{
    say(client, "reserve-job %ld", id);
    assert_contains(hear(client), test_format("RESERVED %ld ", id));
}

static inline void bury_job(struct test_client *client, long id)
{
    reserve_job(client, id);
    ask(client, test_format("bury %ld 0", id), "BURIED");
}

/* On a new server, makes job 1 ready, 2 delayed, 3 reserved by `client` and 4 buried. */
static inline void put_one_in_each_state(struct test_client *client)
{
    ask(client, "put 0 0 60 1\r\na", "INSERTED 1");
    ask(client, "put 0 600 60 1\r\nb", "INSERTED 2");
    reserve_job(client, put_job(client, "c"));
    bury_job(client, put_job(client, "d"));
}

static inline char *repeated(char letter, size_t count)
{
    return memset(test_keep(calloc(count + 1, 1)), letter, count);
}

/* Not with strstr, whose sanitized version measures the whole text each time. */
static inline int occurrences(const char *text, const char *part)
{
    int count = 0;

    for (size_t length = strlen(part); *text; text++)
        count += *text == *part && strncmp(text, part, length) == 0;
    return count;
}

static inline bool raise_descriptor_limit(rlim_t wanted)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_cur > wanted ? limit.rlim_cur : wanted;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/* A server that spins takes all the time it is given; an idle one takes next to none. */
static inline bool is_idle(const struct test_server *server)
{
    double before = test_server_cpu_seconds(server);

    test_sleep(0.1);
    return test_server_cpu_seconds(server) - before < 0.005;
}

/* Puts jobs of `size` bytes until the server is out of memory. Returns how many it took. */
static inline int fill_with_jobs(struct test_client *client, int size)
{
    const char *put = test_format("put 0 0 60 %d\r\n%*s\r\n", size, size, "");

    for (int count = 0;; count++) {
        say_bytes(client, put, strlen(put));
        if (strcmp(hear(client), "OUT_OF_MEMORY") == 0)
            return count;
        assert_contains(client->reply, "INSERTED ");
    }
}

/* Reserves and deletes `count` jobs, which must be all there are. */
static inline void drain_jobs(struct test_client *worker, int count)
{
    while (count-- > 0) {
        say(worker, "reserve-with-timeout 0");
        assert_contains(hear(worker), "RESERVED ");
        ask(worker, test_format("delete %ld", strtol(strchr(worker->reply, ' '), NULL, 10)),
            "DELETED");
    }
    ask(worker, "reserve-with-timeout 0", "TIMED_OUT");
}

/* Pipelines `command` followed by each of 1 to `count`. Every reply must start with `reply`. */
static inline void ask_numbered(struct test_client *client, const char *command, int count,
                                const char *reply)
{
    for (int sent = 0, heard = 0; sent < count;) {
        char lines[8192];
        size_t size = 0;
        while (sent < count && size < sizeof lines / 2)
            size += snprintf(lines + size, sizeof lines - size, "%s%d\r\n", command, ++sent);
        say_bytes(client, lines, size);
        for (; heard < sent; heard++)
            if (!test_starts_with(hear(client), reply))
                ck_abort_msg("'%s%d' got '%s'", command, heard + 1, client->reply);
    }
}

/* The most that the process has ever had resident is within what --max-memory promises. */
static inline void expect_peak_within_bounds(const struct test_server *server, long limit)
{
    const char *peak =
        test_run(NULL, "awk '/^VmHWM/ { print $2 }' /proc/%d/status", server->pid).out;
    long bytes = strtol(peak, NULL, 10) * 1024;

    ck_assert_int_gt(bytes, 0);
    ck_assert_int_le(bytes, limit / 4 * 5 + (16L << 20));
}

#define assert_lasted(start, seconds) ck_assert_double_ge(test_now() - (start), seconds)
