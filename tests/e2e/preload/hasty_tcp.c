/* For LD_PRELOAD: makes the minutes of TCP's timeouts pass a thousand times as fast. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HASTE = 1000 };

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int getsockopt(int fd, int level, int option, void *restrict value, socklen_t *restrict size)
{
    int result = (int)syscall(SYS_getsockopt, fd, level, option, value, size);

    if (result == 0 && level == IPPROTO_TCP && option == TCP_INFO) {
        struct tcp_info *info = value;
        info->tcpi_last_ack_recv *= HASTE;
        info->tcpi_last_data_recv *= HASTE;
    }
    return result;
}

int setsockopt(int fd, int level, int option, const void *value, socklen_t size)
{
    int timeout;

    if (level == IPPROTO_TCP && option == TCP_USER_TIMEOUT) {
        timeout = *(const int *)value / HASTE;
        value = &timeout;
    }
    return (int)syscall(SYS_setsockopt, fd, level, option, value, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
