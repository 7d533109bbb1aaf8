/* Opening the sockets that clients connect to. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { LISTEN_MAX_SOCKETS = 32 };

#define LISTEN_NO_GROUP ((gid_t)-1)

/* Of a Unix socket's file. */
struct socket_permissions {
    mode_t mode; /* 0 for 660 with a group, and otherwise for what the umask leaves */
    gid_t group; /* or LISTEN_NO_GROUP */
};

/* All zero is an empty set. The sockets do not block, and what they accept inherits TCP_NODELAY and
 * keepalive from them. */
struct listen_set {
    int fds[LISTEN_MAX_SOCKETS];
    const char *paths[LISTEN_MAX_SOCKETS]; /* of a Unix socket that is ours to remove, or NULL */
    bool is_tls[LISTEN_MAX_SOCKETS];
    int count;
    const struct socket_permissions *permissions; /* for those to come; may be NULL */
};

/* Adds a socket for each address of `host`: an IP address, a name, or "unix:PATH", which is then
 * borrowed. With `takes_ipv4`, "::" stands for IPv4 too. Where an address overlaps one in the set,
 * the wider serves both. Logs the cause of a failure. */
bool listen_on(struct listen_set *set, const char *host, unsigned port, bool takes_ipv4);

/* Takes over a socket that is already listening. Logs the cause of a failure. */
bool listen_adopt(struct listen_set *set, int fd, bool is_tls);

/* Moves the TCP sockets of `others` into the set. Logs the cause of a failure. */
bool listen_add_as_tls(struct listen_set *set, struct listen_set *others);

bool listen_is_unix(const char *host);

/* Whether only this machine can reach it: a Unix socket, or loopback. */
bool listen_host_is_local(const char *host);
bool listen_socket_is_local(int fd);

/* Closes every socket, and leaves the set empty. */
void listen_close(struct listen_set *set);
