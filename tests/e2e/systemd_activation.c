/* Sockets from a service manager, and telling it how the server is. The test plays the manager. */
#include "access.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int bound_socket(int type, const void *address, socklen_t size)
{
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int fd = socket(((const struct sockaddr *)address)->sa_family, type | SOCK_CLOEXEC, 0);

    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ck_assert_int_eq(bind(fd, address, size), 0);
    ck_assert(type != SOCK_STREAM || listen(fd, SOMAXCONN) == 0);
    return fd;
}

static int tcp_socket(int port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    return bound_socket(SOCK_STREAM, &address, sizeof address);
}

static int unix_socket(int type, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return bound_socket(type, &address, sizeof address);
}

struct activated {
    pid_t pid;
    int log;
};

/* The socket goes in as standard input, and the shell moves it to where it belongs. */
static struct activated activate(int socket, const char *name, const char *flags)
{
    int log = test_capture("");
    const char *command = test_format("LISTEN_PID=$$ LISTEN_FDS=1 LISTEN_FDNAMES=%s "
                                      "exec $BUILD/beanstalkd %s 3<&0 </dev/null",
                                      name, flags);
    return (struct activated){test_spawn(command, socket, log, log), log};
}

static void stop(struct activated server)
{
    kill(server.pid, SIGTERM);
    ck_assert_int_eq(test_wait(server.pid), 0);
}

TEST(a_passed_socket_replaces_the_flags_and_holds_clients_across_a_restart)
{
    int port = test_port(), other_port = test_port(), socket = tcp_socket(port);
    const char *flags = test_format("-l 127.0.0.1 -p %d -b %s", other_port, test_directory());

    for (int start = 1; start <= 2; start++) {
        struct test_client *client = dial_address("127.0.0.1", port);
        say(client, "put 0 0 60 1\r\nx");
        struct activated server = activate(socket, "beanstalkd.socket", flags);
        assert_contains(hear(client), "INSERTED");
        ck_assert_int_eq(ask_number(client, "stats", "current-jobs-ready"), start);
        assert_contains(test_captured(server.log, NULL),
                        test_format("listening on 127.0.0.1:%d; systemd's sockets replace", port));
        stop(server);
    }
}

TEST(a_passed_unix_socket_stays_the_managers)
{
    const char *path = test_format("%s/socket", test_directory());
    struct activated server = activate(unix_socket(SOCK_STREAM, path), "unknown", "");

    expect_role(dial_unix(path), "admin");
    stop(server);
    ck_assert_int_eq(access(path, F_OK), 0);
}

TEST(a_passed_socket_is_guarded_like_any_other)
{
    int port = test_port();
    struct activated server = activate(tcp_socket(port), "unknown", "--allow 127.0.0.2");

    expect_closed(dial_address("127.0.0.1", port));
    stop(server);
}

TEST(a_socket_that_cannot_be_served_is_refused)
{
    const char *path = test_format("%s/socket", test_directory());

    struct activated server = activate(unix_socket(SOCK_DGRAM, path), "unknown", "");
    ck_assert_int_eq(test_wait(server.pid), 1);
    assert_contains(test_captured(server.log, NULL), "not a listening stream socket");

    server = activate(tcp_socket(test_port()), "tls", "");
    ck_assert_int_eq(test_wait(server.pid), 1);
    assert_contains(test_captured(server.log, NULL), "needs --tls-cert");
}

TEST(sockets_meant_for_another_process_are_ignored)
{
    expect_role(dial(test_server_start_as("env LISTEN_PID=1 LISTEN_FDS=1 $BUILD/beanstalkd", "")),
                "admin");
}

static void expect_notice(int socket, const char *state)
{
    char notice[64] = "";
    ck_assert_int_gt(recv(socket, notice, sizeof notice - 1, 0), 0);
    ck_assert_str_eq(notice, state);
}

TEST(it_reports_being_ready_and_stopping)
{
    const char *path = test_format("%s/notify", test_directory());
    int socket = unix_socket(SOCK_DGRAM, path);
    struct test_server *server =
        test_server_start_as(test_format("env NOTIFY_SOCKET=%s $BUILD/beanstalkd", path), "");

    expect_notice(socket, "READY=1");
    assert_contains(test_server_log(server), "listening on");
    test_server_stop(server);
    expect_notice(socket, "STOPPING=1");
}

TEST(a_server_that_fails_to_start_is_never_ready)
{
    const char *path = test_format("%s/notify", test_directory());
    int socket = unix_socket(SOCK_DGRAM, path);

    setenv("NOTIFY_SOCKET", path, true);
    expect_no_start(test_format("-b %s", path), path);
    ck_assert_int_eq(recv(socket, &(char){0}, 1, MSG_DONTWAIT), -1);
}
