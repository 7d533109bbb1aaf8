/* --max-memory holds whatever clients leave unread or unfinished, and the others are still served.
 * Left out of sanitized builds. */
#include "steps.h"

#include <sys/socket.h>

enum { MIB = 1 << 20, BODY_SIZE = 65535 };

struct site {
    struct test_server *server;
    struct test_client *owner; /* of the tubes and jobs that the crowd asks about */
    const char *path;
    long limit;
};

/* The crowd uses a Unix socket, since the kernel takes far less from those. */
static struct site start(long megabytes, int crowd)
{
    struct site site = {.path = test_format("%s/socket", test_directory()),
                        .limit = megabytes * MIB};

    test_needs(raise_descriptor_limit(crowd + 100), "more descriptors");
    site.server =
        test_server_start(test_format("-l unix:%s --max-memory %ld", site.path, site.limit));
    site.owner = dial(site.server);
    return site;
}

/* Sends as much as the socket takes at once. The server may already have closed it. */
static struct test_client *send_and_stall(struct site site, const char *bytes)
{
    struct test_client *client = dial_unix(site.path);
    send(client->fd, bytes, strlen(bytes), MSG_NOSIGNAL | MSG_DONTWAIT);
    return client;
}

static const char *times(const char *text, int count)
{
    char *all = repeated(0, strlen(text) * count), *end = all;
    while (count-- > 0)
        end = stpcpy(end, text);
    return all;
}

static void expect_within_bounds(struct site site)
{
    expect_peak_within_bounds(site.server, site.limit);
}

static void expect_service(struct site site)
{
    struct test_client *client = dial_tube(site.server, "fresh");
    const char *body = repeated('x', BODY_SIZE);

    for (int i = 0; i < 20; i++) {
        long id = put_job(client, body);
        assert_contains(ask_body(client, "list-tubes-watched"), "fresh");
        ask(client, "reserve", test_format("RESERVED %ld %d\r\n%s", id, BODY_SIZE, body));
        ask(client, test_format("delete %ld", id), "DELETED");
    }
}

static void make_tubes(struct site site, int count)
{
    ask_numbered(site.owner, test_format("watch %s", repeated('t', 190)), count, "WATCHING ");
}

static const struct {
    int megabytes, tubes, crowd;
    const char *start, *repeat;
    int repeats;
} crowds[] = {
    {64, 60000, 50, "", "list-tubes\r\n", 3},
    {16, 5000, 2000, "", "list-tubes\r\n", 1},
    {16, 100, 1000, "", "list-connections\r\n", 2},
    {16, 0, 300, "", "scan-jobs 1000\r\n", 200},
    {16, 0, 2000, "", "peek 1\r\n", 9000},
    {16, 0, 2000, "watch none\r\nignore default\r\nreserve\r\n", "stats\r\n", 10000},
    {16, 0, 2000, "delete-batch", " 18446744073709551615", 990},
    {64, 0, 1100, "put 0 0 60 65535\r\n", "x", 0},
    {64, 0, 1100, "put 0 0 60 65535\r\n", "x", 33000},
    {16, 0, 1100, "put 0 0 60 65535\r\n", "x", 65000},
};

TEST_EACH(a_stalled_crowd_stays_within_bounds_and_stops_nobody, ROWS(crowds))
{
    struct site site = start(crowds[_i].megabytes, crowds[_i].crowd);
    const char *bytes =
        test_format("%s%s", crowds[_i].start, times(crowds[_i].repeat, crowds[_i].repeats));

    put_jobs(site.owner, 1, 4000);
    put_jobs(site.owner, 1000, 1);
    make_tubes(site, crowds[_i].tubes);
    for (int i = 0; i < crowds[_i].crowd; i++)
        send_and_stall(site, bytes);
    expect_service(site);
    AWAIT(is_idle(site.server));
    expect_service(site);
    expect_within_bounds(site);
}

TEST(a_put_that_is_only_announced_costs_little_and_can_be_finished)
{
    enum { CROWD = 1100 };
    struct site site = start(64, CROWD);
    struct test_client *last = NULL;
    const char *body = test_format("a%sz", repeated('x', BODY_SIZE - 2));

    for (int i = 0; i < CROWD; i++)
        last = send_and_stall(site, "put 0 0 60 65535\r\n");
    await_field(site.owner, "stats", "cmd-put", "1100");
    long used = ask_number(site.owner, "stats", "memory-used");
    ck_assert_int_lt(used, 8 * MIB);

    say_bytes(last, body, 20000);
    AWAIT(ask_number(site.owner, "stats", "memory-used") >= used + 20000);
    ask(last, body + 20000, "INSERTED 1");
    ask(site.owner, "peek 1", test_format("FOUND 1 %d\r\n%s", BODY_SIZE, body));
}

/* Each is longer than the buffers' budget, so they are made one after another. */
TEST(long_replies_wait_for_each_other_but_not_for_a_peer_that_does_not_read)
{
    enum { TUBES = 30000, READERS = 3 };
    struct site site = start(32, 0);
    struct test_client *readers[READERS];

    make_tubes(site, TUBES);
    const char *all = test_format("%s", ask_body(site.owner, "list-tubes-watched"));
    struct test_client *deaf = send_and_stall(site, "list-tubes\r\n");
    AWAIT(is_idle(site.server));
    for (int i = 0; i < READERS; i++) {
        readers[i] = dial(site.server);
        say(readers[i], "list-tubes");
    }
    for (int left = READERS; left > 0;) {
        for (int i = 0; i < READERS; i++) {
            if (recv(readers[i]->fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) < 0)
                continue;
            ck_assert(strcmp(strchr(hear(readers[i]), '\n') + 1, all) == 0);
            left--;
        }
        test_sleep(0.01);
    }
    ck_assert_ptr_null(hear_unless_closed(deaf));
    expect_within_bounds(site);
}

TEST(deleted_jobs_that_nobody_reads_do_not_keep_the_server_full)
{
    struct site site = start(16, 0);
    int jobs = fill_with_jobs(site.owner, BODY_SIZE);

    /* The first peeks fill the socket. */
    for (int id = 1; id <= jobs; id++)
        send_and_stall(site, times(test_format("peek %d\r\n", id), 10));
    AWAIT(is_idle(site.server));
    ask(site.owner, "flush-tube default", test_format("FLUSHED %d", jobs));
    AWAIT(ask_number(site.owner, "stats", "memory-used") < site.limit / 8 * 7);
    expect_service(site);
    expect_within_bounds(site);
}

TEST(a_full_server_takes_workers_but_not_without_end)
{
    enum { CROWD = 9000 };
    struct site site = start(4, CROWD);

    fill_with_jobs(site.owner, 1000);
    for (int i = 0; i < CROWD; i++)
        dial_unix(site.path);
    AWAIT(ask_number(site.owner, "stats", "refused-connections") > 0);
    ck_assert_int_gt(ask_number(site.owner, "stats", "current-connections"), 4000);
    expect_within_bounds(site);
}
