#include "net/listen.h"

#include "base/log.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* A peer that vanishes is found out in about two minutes. */
enum { KEEPALIVE_IDLE_SECONDS = 60, KEEPALIVE_INTERVAL_SECONDS = 10, KEEPALIVE_PROBES = 6 };

static const struct text unix_prefix = TEXT("unix:");

bool listen_is_unix(const char *host)
{
    return text_starts_with(text_of(host), unix_prefix);
}

static bool set_option(int fd, int level, int option, int value)
{
    return setsockopt(fd, level, option, &value, sizeof value) == 0;
}

/* -1 on failure. */
static int get_option(int fd, int option)
{
    int value;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 ? value : -1;
}

static bool set_connection_options(int fd)
{
    return set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1) &&
           set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS) &&
           set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS) &&
           set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES) &&
           set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

static bool set_tcp_options(int fd, int family, bool takes_ipv4)
{
    return set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) && set_connection_options(fd) &&
           (family != AF_INET6 || set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, !takes_ipv4));
}

static void add_fd(struct listen_set *set, int fd, bool is_tls)
{
    set->paths[set->count] = NULL;
    set->is_tls[set->count] = is_tls;
    set->fds[set->count++] = fd;
}

/* Returns 0 or an errno. */
static int add_socket(struct listen_set *set, const struct sockaddr *address, socklen_t length,
                      bool takes_ipv4)
{
    if (set->count == LISTEN_MAX_SOCKETS)
        return EMFILE;
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;

    /* The kernel cuts the backlog down to its own limit. */
    if ((address->sa_family != AF_UNIX && !set_tcp_options(fd, address->sa_family, takes_ipv4)) ||
        bind(fd, address, length) != 0 || listen(fd, INT_MAX) != 0) {
        int error = errno;
        close(fd);
        return error;
    }
    add_fd(set, fd, false);
    return 0;
}

/* A socket file that nothing listens on is what a killed server leaves behind. */
static bool is_stale(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    bool refused = connect(fd, (const struct sockaddr *)address, sizeof *address) != 0 &&
                   errno == ECONNREFUSED;
    close(fd);
    return refused;
}

/* Returns what went wrong, or NULL. */
static const char *listen_on_path(struct listen_set *set, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct stat status;

    if (*path == '\0')
        return "the path is empty";
    if (strlen(path) >= sizeof address.sun_path)
        return "the path is too long for a socket";
    memcpy(address.sun_path, path, strlen(path));
    if (lstat(path, &status) == 0) {
        if (!S_ISSOCK(status.st_mode))
            return "the file exists and is not a socket";
        if (is_stale(&address) && unlink(path) != 0)
            return strerror(errno);
    }

    int error = add_socket(set, (struct sockaddr *)&address, sizeof address, false);
    if (error)
        return strerror(error);
    set->paths[set->count - 1] = path;
    return NULL;
}

static bool is_repeat(const struct addrinfo *first, const struct addrinfo *address)
{
    for (; first != address; first = first->ai_next) {
        if (first->ai_addrlen == address->ai_addrlen &&
            memcmp(first->ai_addr, address->ai_addr, address->ai_addrlen) == 0)
            return true;
    }
    return false;
}

static const char *listen_on_host(struct listen_set *set, struct text host, unsigned port,
                                  bool takes_ipv4)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    char name[NI_MAXHOST], service[16];

    if (host.length > 2 && host.data[0] == '[' && host.data[host.length - 1] == ']')
        host = (struct text){host.data + 1, host.length - 2};
    snprintf(name, sizeof name, "%.*s", (int)host.length, host.data);
    snprintf(service, sizeof service, "%u", port);
    int error = getaddrinfo(name, service, &hints, &found);
    if (error)
        return gai_strerror(error);

    /* A name may have addresses that this machine lacks, as localhost has without IPv6. */
    int before = set->count, lacking = 0;
    for (const struct addrinfo *address = found; address && !error; address = address->ai_next) {
        if (!is_repeat(found, address))
            error = add_socket(set, address->ai_addr, address->ai_addrlen, takes_ipv4);
        if (error == EADDRNOTAVAIL || error == EAFNOSUPPORT) {
            lacking = error;
            error = 0;
        }
    }
    freeaddrinfo(found);
    if (!error && set->count == before)
        error = lacking;
    return error ? strerror(error) : NULL;
}

bool listen_on(struct listen_set *set, const char *host, unsigned port, bool takes_ipv4)
{
    const char *failure;
    if (listen_is_unix(host)) {
        if ((failure = listen_on_path(set, host + unix_prefix.length)))
            log_line("cannot listen on %s: %s", host, failure);
    } else if ((failure = listen_on_host(set, text_of(host), port, takes_ipv4))) {
        bool needs_brackets = strchr(host, ':') && host[0] != '[';
        log_line(needs_brackets ? "cannot listen on [%s]:%u: %s" : "cannot listen on %s:%u: %s",
                 host, port, failure);
    }
    return !failure;
}

bool listen_adopt(struct listen_set *set, int fd, bool is_tls)
{
    const char *failure = NULL;

    if (set->count == LISTEN_MAX_SOCKETS)
        failure = "there are too many";
    else if (get_option(fd, SO_TYPE) != SOCK_STREAM || get_option(fd, SO_ACCEPTCONN) != 1)
        failure = "it is not a listening stream socket (use ListenStream= and Accept=no)";
    else if (fcntl(fd, F_SETFL, O_NONBLOCK) != 0 ||
             (get_option(fd, SO_DOMAIN) != AF_UNIX && !set_connection_options(fd)))
        failure = strerror(errno);

    if (failure)
        log_line("cannot use the inherited descriptor %d: %s", fd, failure);
    else
        add_fd(set, fd, is_tls);
    return !failure;
}

void listen_close(struct listen_set *set)
{
    for (int i = 0; i < set->count; i++) {
        if (set->paths[i])
            unlink(set->paths[i]);
        close(set->fds[i]);
    }
    set->count = 0;
}
