/* Systems that lack something, and the limits of a container. */
#include "log_steps.h"
#include "system/process.h"

#include <sys/mount.h>

#define LACKING PRELOAD("lacking.so")

static void mount_memory(const char *path, const char *options)
{
    test_needs_own_mounts();
    test_needs(mount("none", path, "tmpfs", 0, options) == 0, "tmpfs");
}

/* In the second case the files are copied with holes, as a backup may bring them back. */
TEST_EACH(without_fallocate_a_full_volume_still_drains, 2)
{
    const char *volume = test_directory();
    mount_memory(volume, "size=24M");
    struct test_server *server =
        test_server_start_as(LACKING "$BUILD/beanstalkd", test_format("-b %s/log -s 1M", volume));
    put_jobs(dial(server), 1000, 100);
    test_server_stop(server);
    if (_i)
        ck_assert_int_eq(
            test_run(NULL, "cd %s && cp -r --sparse=always log copy && rm -r log && mv copy log",
                     volume)
                .status,
            0);
    test_server_restart(server);
    struct test_client *client = dial(server);
    expect_field(client, "stats", "current-jobs-ready", "1000");
    test_run(NULL, "cat /dev/zero >%s/other", volume);

    for (int id = 1000; id > 1; id--)
        ask(client, test_format("delete %d", id), "DELETED");
    expect_field(crash(server), "stats", "current-jobs-ready", "1");
    test_server_stop(server);
    ck_assert_int_eq(umount(volume), 0);
}

TEST(without_ipv6_every_address_means_those_of_ipv4)
{
    test_needs_own_network();
    struct test_server *server = test_server_launch(LACKING "$BUILD/beanstalkd -l ::", 11300);

    test_server_await_log(server, "listening on 0.0.0.0:11300");
    put_job(dial(server), "x");
}

TEST(a_server_with_threads_never_has_to_enlarge_its_descriptor_table)
{
    test_needs_command("test -r /proc/self/status && prlimit --nofile=4000 true", "/proc");
    struct test_server *server = test_server_start_as("prlimit --nofile=4000 $BUILD/beanstalkd",
                                                      test_format("-b %s", test_directory()));
    const char *size = test_run(NULL, "sed -n s/^FDSize://p /proc/%d/status", server->pid).out;

    ck_assert_int_ge(strtol(size, NULL, 10), 4000);
}

/* What is in /sys/fs/cgroup, the line of /proc/self/cgroup that it needs, and the quota. */
static const struct {
    const char *files, *line;
    uint64_t quota;
} quotas[] = {
    {"echo 50000 100000 >cpu.max", "^0::", 500},
    {"echo 25000 10000 >cpu.max", "^0::", 2500},
    {"echo max 100000 >cpu.max", "^0::", UINT64_MAX},
    {"cd cpu; echo 150000 >cpu.cfs_quota_us; echo 100000 >cpu.cfs_period_us", "[:,]cpu[:,]", 1500},
    {"cd cpu; echo -1 >cpu.cfs_quota_us; echo 100000 >cpu.cfs_period_us", "[:,]cpu[:,]",
     UINT64_MAX},
};

TEST_EACH(the_cpu_quota_is_that_of_the_cgroup, ROWS(quotas))
{
    test_needs_linux_side();
    test_needs_command(test_format("grep -q '%s' /proc/self/cgroup", quotas[_i].line),
                       "that version of cgroups");
    mount_memory("/sys/fs/cgroup", NULL);
    test_run(NULL, "cd /sys/fs/cgroup && mkdir cpu && { %s; }", quotas[_i].files);
    ck_assert_uint_eq(system_cpu_quota(), quotas[_i].quota);
}
