/* A disk that is slow, full or failing. */
#include "faulty_disk.h"
#include "log_steps.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>

static long syncs(struct faulty faulty)
{
    struct stat status;
    return stat(test_format("%s/syncs", faulty.switches), &status) == 0 ? status.st_size : 0;
}

TEST(a_put_is_synced_even_if_nothing_follows_it)
{
    struct faulty faulty = start_faulty("-f50");
    long before = syncs(faulty);
    put_job(dial(faulty.server), "a");
    AWAIT(syncs(faulty) > before);
    AWAIT(is_idle(faulty.server));
}

TEST(capital_f_never_syncs_the_log)
{
    struct faulty faulty = start_faulty("-F -s 4096");
    long before = syncs(faulty);
    churn(faulty.server);
    ck_assert_int_eq(syncs(faulty), before);
}

static const struct {
    const char *flags, *fault;
} stalls[] = {{"", "sync-hangs"}, {"", "write-hangs"}, {"-f50", "write-hangs"}};

TEST_EACH(a_slow_disk_holds_up_only_what_depends_on_it, ROWS(stalls))
{
    struct faulty faulty = start_faulty(stalls[_i].flags);
    struct test_client *producer = dial(faulty.server), *worker = dial(faulty.server);
    ask(producer, "put 0 0 1 1\r\na", "INSERTED 1");

    set_fault(faulty, stalls[_i].fault, true);
    say(producer, "put 9 0 60 1\r\nb");
    ask(worker, "reserve", "RESERVED 1 1\r\na");
    await_field(worker, "stats-job 1", "timeouts", "1");
    expect_silence(producer, 0.01);

    set_fault(faulty, stalls[_i].fault, false);
    expect(producer, "INSERTED 2");
}

TEST(slow_allocation_holds_up_producers_and_not_the_loop)
{
    struct faulty faulty = start_faulty("-f50 -s 262144");
    struct test_client *producer = dial(faulty.server), *observer = dial(faulty.server);
    put_job(producer, "a");
    AWAIT(is_idle(faulty.server));

    set_fault(faulty, "allocation-hangs", true);
    struct pollfd reply = {producer->fd, POLLIN, 0};
    long sent = 1;
    do {
        if (sent > 1)
            hear(producer);
        say(producer, "put 0 0 60 10000\r\n%s", repeated('x', 10000));
        await_field(observer, "stats", "current-jobs-ready", test_format("%ld", ++sent));
    } while (poll(&reply, 1, 200) > 0);

    set_fault(faulty, "allocation-hangs", false);
    expect(producer, test_format("INSERTED %ld", sent));
}

TEST(writes_wait_for_a_hung_sync_rather_than_pile_up_dead_files)
{
    enum { JOBS_IN_TEN_FILES = 64 };
    struct faulty faulty = start_faulty("-f1 -s 65536");
    struct test_client *client = dial(faulty.server);
    struct pollfd reply = {client->fd, POLLIN, 0};
    int id = 0;

    set_fault(faulty, "sync-hangs", true);
    do {
        if (id > 0) {
            expect(client, test_format("INSERTED %d", id));
            expect(client, "DELETED");
        }
        ck_assert_int_lt(id, JOBS_IN_TEN_FILES);
        say(client, "put 0 0 60 10000\r\n%s\r\ndelete %d", repeated('x', 10000), ++id);
    } while (poll(&reply, 1, 200) > 0);

    set_fault(faulty, "sync-hangs", false);
    expect(client, test_format("INSERTED %d", id));
}

TEST(a_slow_sync_holds_up_no_reply_that_was_not_promised_one)
{
    struct faulty faulty = start_faulty("-f1 -s 65536");
    set_fault(faulty, "sync-hangs", true);
    put_jobs(dial(faulty.server), 1000, 1000);
    set_fault(faulty, "sync-hangs", false);
}

static const char *const failures[] = {"sync-fails", "write-fails"};

TEST_EACH(nothing_is_acknowledged_after_a_failure, ROWS(failures))
{
    struct faulty faulty = start_faulty("");
    struct test_client *client = dial(faulty.server);
    put_job(client, "a");

    set_fault(faulty, failures[_i], true);
    say(client, "put 0 0 60 1\r\nb");
    expect_closed(client);
    ck_assert_int_eq(test_server_wait(faulty.server), 1);
    assert_contains(test_server_log(faulty.server), strerror(EIO));

    set_fault(faulty, failures[_i], false);
    test_server_restart(faulty.server);
    ask(dial(faulty.server), "peek 1", "FOUND 1 1\r\na");
}

TEST(a_file_system_need_not_be_able_to_sync_a_directory)
{
    const char *parent = test_directory();
    struct faulty faulty = start_faulty("");
    set_fault(faulty, "no-directory-sync", true);
    faulty.server->flags = test_format("-b %s/new -s 4096", parent);
    put_jobs(crash(faulty.server), 20, 1000);
    expect_field(crash(faulty.server), "stats", "current-jobs-ready", "20");
}

TEST(a_write_that_finds_no_room_waits_for_some)
{
    struct faulty faulty = start_faulty("");
    struct test_client *client = dial(faulty.server), *other = dial(faulty.server);
    set_fault(faulty, "write-finds-no-room", true);
    say(client, "put 0 0 60 1\r\na");
    test_server_await_log(faulty.server, "No space left on device");
    ask(other, "put 0 0 60 1\r\nb", "OUT_OF_MEMORY");
    expect_silence(client, 0.01);

    set_fault(faulty, "write-finds-no-room", false);
    expect(client, "INSERTED 1");
    ask(crash(faulty.server), "peek 1", "FOUND 1 1\r\na");
}

TEST_EACH(a_full_disk_refuses_puts_and_can_be_drained_after_a_restart, ROWS(sync_modes))
{
    struct faulty faulty = start_faulty(test_format("-s 65536 %s", sync_modes[_i]));
    struct test_client *client = dial(faulty.server);
    put_jobs(client, 200, 1000);
    set_fault(faulty, "full", true);
    int count = 200 + fill_with_jobs(client, 1000);
    test_server_await_log(faulty.server, "puts are refused");
    AWAIT(is_idle(faulty.server));

    crash(faulty.server);
    client = crash(faulty.server);
    drain_jobs(client, count);
    set_fault(faulty, "full", false);
    AWAIT((say(client, "put 0 0 60 1\r\na"), test_starts_with(hear(client), "INSERTED")));
    expect_field(crash(faulty.server), "stats", "current-jobs-ready", "1");
}

TEST_EACH(a_limit_on_file_size_loses_nothing, 2)
{
    enum { LIMIT = 50000 };
    struct test_server *server = test_server_start_as(
        test_format("prlimit --fsize=%d: $BUILD/beanstalkd", _i ? LIMIT : 1 << 30),
        test_format("-b %s", test_directory()));
    struct test_client *client = dial(server);
    put_jobs(client, 100, 1000);
    ck_assert_int_eq(prlimit(server->pid, RLIMIT_FSIZE, &(struct rlimit){LIMIT, LIMIT}, NULL), 0);

    put_job(client, repeated('x', LIMIT));
    put_jobs(client, 100, 1000);
    expect_field(crash(server), "stats", "current-jobs-ready", "201");
}

TEST(clients_cannot_use_up_the_descriptors_that_the_log_needs)
{
    struct test_server *server = test_server_start_as(
        "prlimit --nofile=64 $BUILD/beanstalkd", test_format("-b %s -s 4096", test_directory()));
    struct test_client *client = dial(server);
    put_job(client, "a");
    for (int i = 0; i < 100; i++)
        dial(server);
    put_jobs(client, 400, 1000);
    ck_assert_int_gt(ask_number(client, "stats", "binlog-current-index"), 100);
    expect_field(crash(server), "stats", "current-jobs-ready", "401");
}
