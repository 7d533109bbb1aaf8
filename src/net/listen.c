#include "net/listen.h"

#include "base/log.h"
#include "base/text.h"
#include "system/socket_option.h"
#include "system/sockets.h"
#include "tcp.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const struct text unix_prefix = TEXT("unix:");

bool listen_is_unix(const char *host)
{
    return text_starts_with(text_of(host), unix_prefix);
}

static bool set_tcp_options(int fd, int family, bool takes_ipv4)
{
    return socket_option_set(fd, SOL_SOCKET, SO_REUSEADDR, 1) && tcp_configure(fd) &&
           (family != AF_INET6 || socket_option_set(fd, IPPROTO_IPV6, IPV6_V6ONLY, !takes_ipv4));
}

static void add_fd(struct listen_set *set, int fd, bool is_tls)
{
    set->paths[set->count] = NULL;
    set->is_tls[set->count] = is_tls;
    set->fds[set->count++] = fd;
}

/* The file has its permissions before anyone can connect. The mode comes from the umask, since
 * chmod would follow a link that someone had put in the file's place. */
static bool bind_path(int fd, const struct sockaddr_un *address,
                      const struct socket_permissions *permissions)
{
    gid_t group = permissions ? permissions->group : LISTEN_NO_GROUP;
    mode_t mode = permissions ? permissions->mode : 0, usual = umask(0);

    if (mode == 0 && group != LISTEN_NO_GROUP)
        mode = 0660;
    umask(mode ? ~mode & 0777 : usual);
    bool is_bound = bind(fd, (const struct sockaddr *)address, sizeof *address) == 0;
    umask(usual);
    return is_bound &&
           (group == LISTEN_NO_GROUP || lchown(address->sun_path, (uid_t)-1, group) == 0);
}

/* Returns 0 or an errno. */
static int add_socket(struct listen_set *set, const struct sockaddr *address, socklen_t length,
                      bool takes_ipv4)
{
    if (set->count == LISTEN_MAX_SOCKETS)
        return EMFILE;
    int fd = system_socket(address->sa_family);
    if (fd < 0)
        return errno;

    bool is_bound =
        address->sa_family == AF_UNIX
            ? bind_path(fd, (const struct sockaddr_un *)address, set->permissions)
            : set_tcp_options(fd, address->sa_family, takes_ipv4) && bind(fd, address, length) == 0;
    /* The kernel cuts the backlog down to its own limit. */
    if (!is_bound || listen(fd, INT_MAX) != 0) {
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
    int fd = system_socket(AF_UNIX);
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
    for (int i = 0; i < set->count; i++) {
        if (set->paths[i] && strcmp(set->paths[i], path) == 0)
            return NULL;
    }
    memcpy(address.sun_path, path, strlen(path));
    if (lstat(path, &status) == 0) {
        if (!S_ISSOCK(status.st_mode))
            return "the file exists and is not a socket";
        if (is_stale(&address) && unlink(path) != 0)
            return strerror(errno);
    }

    int error = add_socket(set, (struct sockaddr *)&address, sizeof address, false);
    if (error == EPERM && set->permissions && set->permissions->group != LISTEN_NO_GROUP)
        return "only root or a member of the --socket-group may give the socket that group";
    if (error)
        return strerror(error);
    set->paths[set->count - 1] = path;
    return NULL;
}

union endpoint {
    struct sockaddr_in6 ipv6; /* the biggest comes first, so that {0} clears it all */
    struct sockaddr_in ipv4;
    struct sockaddr any;
};

/* Whether a socket on `wide` takes every connection that one on `narrow` would. */
static bool covers(const union endpoint *wide, const union endpoint *narrow)
{
    /* The port is in the same place in both families. */
    if (wide->any.sa_family != narrow->any.sa_family ||
        wide->ipv4.sin_port != narrow->ipv4.sin_port)
        return false;
    if (wide->any.sa_family == AF_INET)
        return wide->ipv4.sin_addr.s_addr == INADDR_ANY ||
               wide->ipv4.sin_addr.s_addr == narrow->ipv4.sin_addr.s_addr;
    return IN6_IS_ADDR_UNSPECIFIED(&wide->ipv6.sin6_addr) ||
           memcmp(&wide->ipv6, &narrow->ipv6, sizeof wide->ipv6) == 0;
}

static void remove_socket(struct listen_set *set, int index)
{
    close(set->fds[index]);
    int last = --set->count;
    set->fds[index] = set->fds[last];
    set->paths[index] = set->paths[last];
    set->is_tls[index] = set->is_tls[last];
}

/* The kernel refuses addresses that overlap, as those of `-l 127.0.0.1 -l 0.0.0.0` do, so only the
 * wider gets a socket. Returns 0 or an errno. */
static int add_tcp_socket(struct listen_set *set, const struct addrinfo *address, bool takes_ipv4)
{
    union endpoint wanted = {0};

    memcpy(&wanted, address->ai_addr, address->ai_addrlen);
    for (int i = set->count - 1; i >= 0; i--) {
        union endpoint bound = {0};
        socklen_t length = sizeof bound;

        if (getsockname(set->fds[i], &bound.any, &length) != 0)
            return errno;
        if (covers(&bound, &wanted))
            return 0;
        if (covers(&wanted, &bound))
            remove_socket(set, i);
    }
    return add_socket(set, address->ai_addr, address->ai_addrlen, takes_ipv4);
}

/* Returns 0 or an error of getaddrinfo. */
static int resolve(struct text host, unsigned port, struct addrinfo **found)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    char name[NI_MAXHOST], service[16];

    if (text_equals(host, text_of("*")))
        host = text_of("0.0.0.0"); /* as in 1.12, which left IPv6 closed */
    if (host.length > 2 && host.data[0] == '[' && host.data[host.length - 1] == ']')
        host = (struct text){host.data + 1, host.length - 2};
    snprintf(name, sizeof name, "%.*s", (int)host.length, host.data);
    snprintf(service, sizeof service, "%u", port);
    return getaddrinfo(name, service, &hints, found);
}

static bool is_local(const union endpoint *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->ipv4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return address->any.sa_family == AF_UNIX ||
           (address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&address->ipv6.sin6_addr));
}

bool listen_host_is_local(const char *host)
{
    struct addrinfo *found;
    bool all_are = true;

    if (listen_is_unix(host))
        return true;
    if (resolve(text_of(host), 0, &found) != 0)
        return false;
    for (const struct addrinfo *address = found; address; address = address->ai_next) {
        union endpoint endpoint = {0};
        memcpy(&endpoint, address->ai_addr, address->ai_addrlen);
        all_are &= is_local(&endpoint);
    }
    freeaddrinfo(found);
    return all_are;
}

bool listen_socket_is_local(int fd)
{
    union endpoint bound = {0};
    socklen_t length = sizeof bound;
    return getsockname(fd, &bound.any, &length) == 0 && is_local(&bound);
}

static const char *listen_on_host(struct listen_set *set, struct text host, unsigned port,
                                  bool takes_ipv4)
{
    struct addrinfo *found;
    int error = resolve(host, port, &found);
    if (error)
        return gai_strerror(error);

    /* A name may have addresses that this machine lacks, as localhost has without IPv6. */
    int lacking = 0;
    bool has_any = false;
    for (const struct addrinfo *address = found; address && !error; address = address->ai_next) {
        error = add_tcp_socket(set, address, takes_ipv4 && !found->ai_next);
        has_any |= !error;
        if (error == EADDRNOTAVAIL || error == EAFNOSUPPORT) {
            lacking = error;
            error = 0;
        }
    }
    freeaddrinfo(found);
    if (!error && !has_any)
        error = lacking;
    /* Every address, on a kernel that has no IPv6. */
    if (error == EAFNOSUPPORT && takes_ipv4 &&
        (text_equals(host, text_of("::")) || text_equals(host, text_of("[::]"))))
        return listen_on_host(set, text_of("0.0.0.0"), port, false);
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

static bool is_unix_socket(int fd)
{
    union endpoint bound = {0};
    socklen_t length = sizeof bound;
    return getsockname(fd, &bound.any, &length) == 0 && bound.any.sa_family == AF_UNIX;
}

bool listen_adopt(struct listen_set *set, int fd, bool is_tls)
{
    const char *failure = NULL;

    if (set->count == LISTEN_MAX_SOCKETS)
        failure = "there are too many";
    else if (socket_option_get(fd, SO_TYPE) != SOCK_STREAM ||
             socket_option_get(fd, SO_ACCEPTCONN) != 1)
        failure = "it is not a listening stream socket (use ListenStream= and Accept=no)";
    else if (fcntl(fd, F_SETFL, O_NONBLOCK) != 0 || (!is_unix_socket(fd) && !tcp_configure(fd)))
        failure = strerror(errno);

    if (failure)
        log_line("cannot use the inherited descriptor %d: %s", fd, failure);
    else
        add_fd(set, fd, is_tls);
    return !failure;
}

bool listen_add_as_tls(struct listen_set *set, struct listen_set *others)
{
    if (set->count + others->count > LISTEN_MAX_SOCKETS) {
        log_line("cannot listen on more than %d sockets", LISTEN_MAX_SOCKETS);
        return false;
    }
    for (int i = 0; i < others->count; i++)
        add_fd(set, others->fds[i], true);
    others->count = 0;
    return true;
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
