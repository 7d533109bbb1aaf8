/* For LD_PRELOAD: a system that has no IPv6, and file systems that have no fallocate. */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int socket(int family, int type, int protocol)
{
    if (family != AF_INET6)
        return (int)syscall(SYS_socket, family, type, protocol);
    errno = EAFNOSUPPORT;
    return -1;
}

int posix_fallocate(int file, off_t offset, off_t count)
{
    return EOPNOTSUPP;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
