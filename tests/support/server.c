#include "support/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Sockets with SO_REUSEADDR may share a port until one of them listens. Returns -1 after that. */
static int share_port(int port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    ck_assert_int_eq(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    ck_assert_int_eq(errno, EADDRINUSE);
    close(fd);
    return -1;
}

/* The socket stays open, which keeps the kernel from choosing its port for anyone else. */
int test_port(void)
{
    struct sockaddr_in address = {0};
    socklen_t size = sizeof address;

    ck_assert_int_eq(getsockname(share_port(0), (struct sockaddr *)&address, &size), 0);
    return ntohs(address.sin_port);
}

/* Finds out without connecting, which would show in the server's counters. */
static bool is_listening(const struct test_server *server)
{
    int fd = share_port(server->port);

    if (fd < 0)
        return true;
    close(fd);
    if (waitpid(server->pid, NULL, WNOHANG) != 0)
        ck_abort_msg("the server did not start: %.3000s", test_server_log(server));
    return false;
}

static void finish(void *thing)
{
    struct test_server *server = thing;

    if (server->pid)
        test_server_stop(server);
    close(server->output);
}

static struct test_server *create(int port)
{
    struct test_server *server = test_keep(calloc(1, sizeof *server));

    server->port = port;
    server->output = test_capture("");
    test_defer(finish, server);
    return server;
}

static void spawn(struct test_server *server, const char *command)
{
    int in = test_capture("");

    ck_assert_int_eq(server->pid, 0);
    ck_assert_int_eq(ftruncate(server->output, 0), 0);
    server->pid = test_spawn(test_format("exec %s", command), in, server->output, server->output);
    close(in);
}

struct test_server *test_server_launch(const char *command, int port)
{
    struct test_server *server = create(port);

    spawn(server, command);
    return server;
}

void test_server_restart(struct test_server *server)
{
    spawn(server,
          test_format("%s -l 127.0.0.1 -p %d %s", server->program, server->port, server->flags));
    AWAIT_MSG(is_listening(server), "the server does not listen: %.3000s", test_server_log(server));
}

struct test_server *test_server_start_as(const char *program, const char *flags)
{
    struct test_server *server = create(test_port());

    server->program = program;
    server->flags = flags;
    test_server_restart(server);
    return server;
}

struct test_server *test_server_start(const char *flags)
{
    return test_server_start_as("$BUILD/beanstalkd", flags);
}

int test_server_wait(struct test_server *server)
{
    int status = test_wait(server->pid);

    server->pid = 0;
    return status;
}

static void end_by(struct test_server *server, int signal, int expected)
{
    ck_assert_int_gt(server->pid, 0);
    kill(server->pid, signal);
    int status = test_server_wait(server);
    if (status != expected)
        ck_abort_msg("the server ended with %d: %.3000s", status, test_server_log(server));
}

void test_server_stop(struct test_server *server)
{
    end_by(server, SIGTERM, 0);
}

void test_server_kill(struct test_server *server)
{
    end_by(server, SIGKILL, 128 + SIGKILL);
}

void test_server_freeze(const struct test_server *server)
{
    kill(server->pid, SIGSTOP);
    ck_assert_int_eq(waitpid(server->pid, NULL, WUNTRACED), server->pid);
}

void test_server_thaw(const struct test_server *server)
{
    kill(server->pid, SIGCONT);
}

const char *test_server_log(const struct test_server *server)
{
    return test_captured(server->output, NULL);
}

void test_server_await_log(const struct test_server *server, const char *part)
{
    AWAIT_MSG(strstr(test_server_log(server), part), "no '%s' in the log: %.3000s", part,
              test_server_log(server));
}

long test_server_resident_bytes(const struct test_server *server)
{
    char line[256];
    FILE *file = fopen(test_format("/proc/%d/statm", server->pid), "re");

    ck_assert(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtol(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

double test_server_cpu_seconds(const struct test_server *server)
{
    clockid_t clock;
    struct timespec used;

    ck_assert(clock_getcpuclockid(server->pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}
