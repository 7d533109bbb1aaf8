/* Socket options whose value is an int. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

static inline bool socket_option_set(int fd, int level, int option, int value)
{
    return setsockopt(fd, level, option, &value, sizeof value) == 0;
}

/* Of the level SOL_SOCKET. -1 on failure. */
static inline int socket_option_get(int fd, int option)
{
    int value;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 ? value : -1;
}
