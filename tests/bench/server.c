#include "server.h"

#include "process.h"
#include "talk.h"
#include "tls.h"
#include "util.h"

#include <assert.h>
#include <dirent.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOST "127.0.0.1"
#define CERTIFICATE "certificate.pem"
#define KEY "key.pem"

/* The socket stays bound, so that the kernel gives the port to nobody else. As it does not listen,
 * a server that sets SO_REUSEADDR can. */
struct address server_claim_port(void)
{
    struct sockaddr_in local = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&local, sizeof local) < 0 ||
        getsockname(fd, (struct sockaddr *)&local, &(socklen_t){sizeof local}) < 0)
        fail_errno("cannot find a free port");
    return address_parse(string_of(HOST ":%d", ntohs(local.sin_port)));
}

static void add_flag(struct server *server, const char *flag, const char *value)
{
    const char **end = server->argv;
    while (*end)
        end++;
    assert(end + 2 < server->argv + ARGUMENT_LIMIT);
    end[0] = flag;
    end[1] = value;
}

static void add_listeners(struct server *server, struct setup setup, bool speaks_tls)
{
    if (setup.transport == UNIX_SOCKET) {
        server->plain = address_parse("unix:socket");
        add_flag(server, "-l", server->plain.text);
    } else {
        server->plain = server_claim_port();
        add_flag(server, "-l", HOST);
        add_flag(server, "-p", strchr(server->plain.text, ':') + 1);
    }
    server->address = server->plain;
    if (setup.transport == TLS) {
        tls_make_certificate(CERTIFICATE, KEY, setup.rsa);
        server->address = server_claim_port();
        server->address.certificate = CERTIFICATE;
        server->address.resumes_sessions = setup.resumes;
    }
    if (setup.transport == TLS && speaks_tls) {
        add_flag(server, "--tls-listen", server->address.text);
        add_flag(server, "--tls-cert", CERTIFICATE);
        add_flag(server, "--tls-key", KEY);
    }
    if (setup.http) {
        server->http = server_claim_port();
        add_flag(server, "--http", server->http.text);
    }
}

static void add_log(struct server *server, const char *sync_flag)
{
    if (mkdir(LOG_DIRECTORY, 0700) < 0)
        fail_errno(LOG_DIRECTORY);
    add_flag(server, "-b", LOG_DIRECTORY);
    add_flag(server, sync_flag, NULL);
}

/* A connected socket, or -1 if the process exited instead of listening. */
static int await_listener(pid_t pid, const struct address *address)
{
    for (int status;; sleep_for(0.0005)) {
        int fd = address_connect(address);
        if (fd >= 0)
            return fd;
        if (!process_ended(pid, &status))
            continue;
        if (WIFSIGNALED(status))
            fail("died at start-up: %s", strsignal(WTERMSIG(status)));
        return -1;
    }
}

static bool launch(struct server *server, const cpu_set_t *cores)
{
    server->pid = process_start(server->argv, cores, "/dev/null", "/dev/null");
    int fd = await_listener(server->pid, &server->plain);
    if (fd < 0)
        return false;
    struct wire wire = wire_adopt(fd);
    talk_say(&wire, "list-tube-used");
    talk_line(&wire);
    wire_close(&wire);
    return true;
}

static bool listens(const struct address *address)
{
    int fd = address_connect(address);
    return fd >= 0 && close(fd) == 0;
}

static void start_tunnel(struct server *server)
{
    FILE *settings = fopen("stunnel.conf", "w");
    if (!settings)
        fail_errno("stunnel.conf");
    fprintf(settings,
            "foreground = yes\nsyslog = no\ndebug = err\n"
            "[bench]\naccept = %s\nconnect = %s\ncert = " CERTIFICATE "\nkey = " KEY "\n",
            server->address.text, server->plain.text);
    fclose(settings);

    const char *argv[] = {"stunnel4", "stunnel.conf", NULL};
    server->tunnel = process_start(argv, &server->cores->server, "/dev/null", "/dev/null");
    int fd = await_listener(server->tunnel, &server->address);
    if (fd < 0)
        unavailable("needs stunnel4");
    close(fd);
}

void server_start(struct server *server, const struct contender *contender, struct setup setup,
                  const struct cores *cores)
{
    *server = (struct server){.argv = {contender->path}, .cores = cores};
    if (contender->role == RUNNING) {
        if (setup.http || setup.transport == TLS)
            unavailable("this row starts its own server");
        server->plain = server->address = address_parse(contender->path);
        return;
    }

    bool speaks_tls = contender->role != DEBIAN && contender->role != PEER;
    add_listeners(server, setup, speaks_tls);
    if (setup.log != IN_MEMORY)
        add_log(server, setup.log == SYNC_FIRST ? contender->sync_flag : "-f50");
    if (setup.postgres)
        add_flag(server, "--postgres", setup.postgres);
    if (setup.slow_sync)
        setenv("LD_PRELOAD", "../slow-sync.so", 1);
    if (setup.huge_jobs)
        add_flag(server, "-z", "1073741824");
    if (contender->role == OURS_NO_SPIN)
        add_flag(server, "--no-spin", NULL);

    /* It is pinned only once it runs, since a server that finds a single core would not poll. */
    if (!launch(server, &cores->both)) {
        if (setup.log || setup.transport || setup.http || setup.postgres ||
            contender->role == OURS_NO_SPIN)
            unavailable("refuses the flags");
        fail("exited at start-up");
    }
    process_pin(server->pid, &cores->server);
    if (setup.http && !listens(&server->http))
        fail("took --http but does not listen there");
    if (setup.transport == TLS && !speaks_tls)
        start_tunnel(server);
}

void server_stop(struct server *server)
{
    if (!server->pid)
        unavailable("this row starts its own server");
    process_stop(server->pid);
}

void server_resume(struct server *server)
{
    if (!launch(server, &server->cores->server))
        fail("did not start again");
}

double server_cpu(const struct server *server)
{
    return process_cpu(server->pid) + (server->tunnel ? process_cpu(server->tunnel) : 0);
}

double server_disk(void)
{
    DIR *directory = opendir(LOG_DIRECTORY);
    if (!directory)
        return 0;
    double bytes = 0;
    struct stat file;
    for (struct dirent *entry; (entry = readdir(directory));)
        if (fstatat(dirfd(directory), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode))
            bytes += (double)file.st_blocks * 512;
    closedir(directory);
    return bytes;
}
