/* The command line. */
#include "access.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

static struct test_server *launch(int port, const char *flags)
{
    return test_server_launch(test_format("$BUILD/beanstalkd %s", flags), port);
}

static void expect_service(struct test_client *client)
{
    ask(client, "list-tube-used", "USING default");
}

static const char *const port_flags[] = {"-p ", "-p", "--port ", "--port="};

TEST_EACH(by_default_it_listens_on_loopback_and_says_so, ROWS(port_flags))
{
    int port = test_port();
    struct test_server *server = launch(port, test_format("%s%d", port_flags[_i], port));

    expect_service(dial(server));
    const char *log = test_server_log(server);
    assert_contains(log, test_format("127.0.0.1:%d", port));
    assert_contains(log, "memory");
    ck_assert_str_eq(strchr(log, '\n'), "\n");
}

TEST(it_listens_on_every_address_given)
{
    int port = test_port();
    const char *path = test_format("%s/socket", test_directory());

    launch(port, test_format("-p %d -l127.0.0.1 --listen 127.0.0.2 -l unix:%s", port, path));
    put_job(dial_unix(path), "x");
    expect_state(dial_address("127.0.0.1", port), 1, "ready");
    expect_state(dial_address("127.0.0.2", port), 1, "ready");
}

TEST(it_listens_on_a_host_name)
{
    int port = test_port();

    expect_service(dial(launch(port, test_format("-l localhost -p %d", port))));
}

/* The service passes -l, and so may the flags that were written for a server where the last won. */
TEST(an_address_may_be_given_twice)
{
    struct test_server *server = test_server_start("-l localhost -l 127.0.0.1");

    expect_service(dial(server));
    test_server_await_log(server, "listening on");
    ck_assert_ptr_null(strstr(strstr(test_server_log(server), "127.0.0.1") + 1, "127.0.0.1"));
}

TEST(it_listens_on_ipv6)
{
    test_needs_ipv6();
    expect_service(dial_address("::1", test_server_start("-l ::1")->port));
}

/* Flags, and all that is then listened on. */
static const char *const hosts[][2] = {
    {"-l 0.0.0.0 -l 127.0.0.1", "127.0.0.1:11300"},
    {"-l :: -l 127.0.0.1", "127.0.0.1:11300"},
    {"-l 192.0.2.1 -l 127.0.0.1", "127.0.0.1:11300"},
    {"-l '' -l 127.0.0.1", "127.0.0.1:11300"},
    {"-l 0.0.0.0 -l unix:socket", "unix:socket"},
    {"-l unix:socket -l unix:socket", "unix:socket"},
    {"-l unix:missing/socket -l 127.0.0.1", "127.0.0.1:11300"},
    {"-l unix:socket -p unused", "unix:socket"},
    {"-l 127.0.0.1 -l 0.0.0.0", "0.0.0.0:11300"},
    {"-l '*'", "0.0.0.0:11300"},
    {"-l 127.0.0.1 -l unix:socket", "127.0.0.1:11300, unix:socket"},
    {"-l 0.0.0.0 --listen unix:socket", "0.0.0.0:11300, unix:socket"},
    {"--listen 0.0.0.0 --listen 127.0.0.1", "0.0.0.0:11300"},
    {"'-l 127.0.0.2' '-p 11301'", "127.0.0.2:11301"},
    {"-l 127.0.0.1 -p junk -p +70000", "127.0.0.1:4464"},
};

static struct test_server *launch_in(const char *directory, const char *flags)
{
    struct test_server *server = test_server_launch(
        test_format("env -C %s \"$(realpath $BUILD/beanstalkd)\" %s", directory, flags), 0);

    test_server_await_log(server, "listening on");
    return server;
}

TEST_EACH(only_the_last_l_may_face_a_network, ROWS(hosts))
{
    test_needs_own_network();
    assert_contains(test_server_log(launch_in(test_directory(), hosts[_i][0])),
                    test_format("listening on %s;", hosts[_i][1]));
}

static const char *const socket_modes[][2] = {
    {"", "750"},
    {"--socket-mode 666", "666"},
    {"--socket-mode 0600 --socket-group $(id -g)", "600"},
    {"--socket-group $(id -gn)", "660"},
};

TEST_EACH(a_socket_gets_its_mode, ROWS(socket_modes))
{
    const char *directory = test_directory();

    umask(027);
    launch_in(directory, test_format("-l unix:socket -b log %s", socket_modes[_i][0]));
    ck_assert_str_eq(test_run(NULL, "stat --printf %%a %s/socket", directory).out,
                     socket_modes[_i][1]);
    ck_assert_str_eq(test_run(NULL, "find %s/log -perm /027", directory).out, "");
}

TEST(a_socket_gets_its_group)
{
    test_needs_root();
    const char *directory = test_directory();

    launch_in(directory, "-l unix:socket --socket-group 4242");
    ck_assert_str_eq(test_run(NULL, "stat --printf %%g:%%a %s/socket", directory).out, "4242:660");
}

static const char *const spellings[] = {"'-b data'", "'-b  data '", "-b=data", "-b 'data\r'",
                                        "-b '' -b data"};

TEST_EACH(a_directory_is_found_however_it_is_spelled, ROWS(spellings))
{
    const char *directory = test_directory();

    launch_in(directory, test_format("-p 0 %s", spellings[_i]));
    ck_assert_str_eq(test_run(NULL, "ls -A %s", directory).out, "data\n");
}

/* Version 2.0.0 made such directories. */
TEST(a_directory_that_starts_with_a_space_is_not_abandoned)
{
    const char *directory = test_directory();
    int port = test_port();
    struct test_server *server = launch_in(directory, test_format("-p %d -b './ data'", port));

    put_job(dial_address("127.0.0.1", port), "x");
    test_server_stop(server);
    server = launch_in(directory, test_format("-p %d '-b data'", port));
    assert_contains(test_server_log(server), "starts with a space");
    expect_state(dial_address("127.0.0.1", port), 1, "ready");
}

TEST(a_stale_socket_is_replaced_but_not_a_live_one_or_a_file)
{
    const char *directory = test_directory(), *path = test_format("%s/socket", directory);
    const char *flags = test_format("-l unix:%s", path);
    struct test_server *first = launch(0, flags);

    put_job(dial_unix(path), "x");
    expect_no_start(flags, path);
    expect_state(dial_unix(path), 1, "ready");
    test_server_kill(first);
    launch(0, flags);
    ask(dial_unix(path), "peek 1", "NOT_FOUND");

    test_run("precious", "cat >%s/file", directory);
    expect_no_start(test_format("-l unix:%s/file", directory), directory);
    ck_assert_str_eq(test_run(NULL, "cat %s/file", directory).out, "precious");
}

TEST(a_taken_port_is_named)
{
    int port = test_server_start("")->port;

    expect_no_start(test_format("-p %d", port), test_format("%d", port));
    expect_no_start(test_format("-p %d", port), "in use");
}

TEST(it_restarts_at_once_on_the_same_port)
{
    struct test_server *server = test_server_start("");

    expect_service(dial(server));
    test_server_stop(server);
    test_server_restart(server);
    expect_service(dial(server));
}

static const char *const job_sizes[][2] = {
    {"", "65535"},         {"-z 10", "10"},         {"-z10", "10"},
    {"-z 2K", "2048"},     {"-z 1G", "1073741824"}, {"--max-job-size 3M", "3145728"},
    {"-c -n", "65535"},    {"'-z 10'", "10"},       {"-z +010", "10"},
    {"-z junk -z 7", "7"},
};

TEST_EACH(the_job_size_is_set_in_bytes_or_larger_units, ROWS(job_sizes))
{
    expect_field(dial_new_server(job_sizes[_i][0]), "stats", "max-job-size", job_sizes[_i][1]);
}

static const char *const capped[][3] = {
    {"-z 4000000000", "max-job-size", "1073741824"},
    {"-z 99999999999999999999999", "max-job-size", "1073741824"},
    {"-z -1", "max-job-size", "1073741824"},
    {"-s 4000000000", "binlog-max-size", "10485760"},
    {"-s -1", "binlog-max-size", "10485760"},
};

TEST_EACH(a_size_out_of_range_is_capped_with_a_warning, ROWS(capped))
{
    struct test_server *server = test_server_start(capped[_i][0]);

    expect_field(dial(server), "stats", capped[_i][1], capped[_i][2]);
    assert_contains(test_server_log(server), test_format("counts as %s", capped[_i][2]));
}

static const char *const sync_flags[][2] = {
    {"-f5 -F", "never synced"},
    {"-F -f5", "within 5 ms"},
    {"-F -f -1", "before each reply"},
};

TEST_EACH(the_last_word_on_syncing_counts, ROWS(sync_flags))
{
    test_server_await_log(
        test_server_start(test_format("-b %s %s", test_directory(), sync_flags[_i][0])),
        sync_flags[_i][1]);
}

/* Shell commands that write a cgroup's files, and the limit that follows. */
static const char *const cgroups[][2] = {
    {"echo 400000000 >memory.max; echo max >memory.high", "300000000"},
    {"echo max >memory.max; echo 200000000 >memory.high", "150000000"},
    {"echo 100000000 >memory.max; echo 200000000 >memory.high", "75000000"},
};

#define WITH_OWN_MOUNTS "unshare --map-root-user --mount "

TEST_EACH(the_memory_limit_follows_the_cgroup, ROWS(cgroups))
{
    test_needs_linux_side();
    test_needs_command("grep -q ^0:: /proc/self/cgroup && " WITH_OWN_MOUNTS
                       "mount -t tmpfs none /sys/fs/cgroup",
                       "cgroups of version 2 and a mount namespace");
    const char *program = test_format(
        WITH_OWN_MOUNTS "sh -c 'mount -t tmpfs none /sys/fs/cgroup && (cd /sys/fs/cgroup; %s) && "
                        "exec $BUILD/beanstalkd \"$@\"' sh",
        cgroups[_i][0]);

    expect_field(dial(test_server_start_as(program, "")), "stats", "max-memory", cgroups[_i][1]);
}

TEST(any_small_size_of_log_file_will_do)
{
    put_job(dial_new_server(test_format("-s0 -b %s", test_directory())), "x");
}

TEST(the_job_size_limits_puts)
{
    struct test_client *client = dial_new_server("-z 7");

    ask(client, "put 0 0 60 7\r\n1234567", "INSERTED 1");
    ask(client, "put 0 0 60 8\r\ndelete 1", "JOB_TOO_BIG");
    expect_state(client, 1, "ready");
}

static const char *const bad_flags[][2] = {
    {"--colour", "colour"},
    {"-Q", "Q"},
    {"-z", "z"},
    {"stray", "stray"},
    {"-p no-such-service", "no-such-service"},
    {"-p -1", "-1"},
    {"-z 10X", "10X"},
    {"-z 17179869184G", "17179869184G"},
    {"-u no-such-user", "no-such-user"},
    {"-l unix:/no/such/directory", "/no/such/directory"},
    {"-l ''", "cannot listen"},
    {"-b ''", "is empty"},
    {"-b -V", "does not look like a directory"},
    {"-b '~/jobs'", "does not look like a directory"},
    {"-b '$JOBS'", "does not look like a directory"},
    {"'-b jobs -p 11300'", "holds more flags"},
    {"--socket-mode 660", "need --listen unix:PATH"},
    {"--socket-mode 999", "octal"},
    {"--socket-group no-such-group", "no-such-group"},
    {"--max-memory -1", "-1"},
    {"--max-memory lots", "lots"},
    {"--max-connections many", "many"},
};

TEST_EACH(a_bad_flag_is_named, ROWS(bad_flags))
{
    expect_no_start(bad_flags[_i][0], bad_flags[_i][1]);
}

static const char *const questions[][2] = {
    {"-v", "beanstalkd " BUILD_VERSION},
    {"--version", "beanstalkd " BUILD_VERSION},
    {"-h", "--listen"},
    {"--help", "--max-job-size"},
};

TEST_EACH(it_tells_its_version_and_usage, ROWS(questions))
{
    struct test_run run = test_run(NULL, "exec $BUILD/beanstalkd %s", questions[_i][0]);

    ck_assert_int_eq(run.status, 0);
    assert_contains(run.out, questions[_i][1]);
}

TEST_EACH(verbose_logs_connections, 2)
{
    struct test_server *server = test_server_start(_i ? "-V" : "--verbose");

    expect_service(dial(server));
    size_t logged = strlen(test_server_log(server));
    expect_service(dial(server));
    ck_assert_uint_gt(strlen(test_server_log(server)), logged);
}

TEST_EACH(it_rests_when_traffic_stops, 2)
{
    struct test_server *server = test_server_start(_i ? "" : "--no-spin");
    struct test_client *client = dial(server);

    for (int i = 0; i < 200; i++)
        expect_service(client);
    AWAIT(is_idle(server));
}

TEST_EACH(root_becomes_the_user_and_leaves_its_groups, 2)
{
    test_needs_root();
    const struct passwd *user = getpwnam("nobody");
    struct test_server *server = test_server_start_as("setpriv --groups 4242 $BUILD/beanstalkd",
                                                      _i ? "-u nobody" : "--user nobody");

    expect_service(dial(server));
    const char *status =
        test_run(NULL, "grep -E '^(Uid|Gid|Groups):' /proc/%d/status", server->pid).out;
    unsigned uid = user->pw_uid, gid = user->pw_gid;
    assert_contains(status, test_format("Uid:\t%u\t%u\t%u\t", uid, uid, uid));
    assert_contains(status, test_format("Gid:\t%u\t%u\t%u\t", gid, gid, gid));
    ck_assert_ptr_null(strstr(status, "4242"));
    /* LeakSanitizer cannot inspect a process that has changed its user. */
    test_server_kill(server);
}
