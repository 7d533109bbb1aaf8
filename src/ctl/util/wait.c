/* Wrappers for poll and signals. */
#include "wait.h"

#include "fail.h"

#include <errno.h>
#include <limits.h>

int poll_timeout(nanos timeout)
{
    return timeout == NEVER ? -1 : (int)min((timeout + MILLISECOND - 1) / MILLISECOND, INT_MAX);
}

bool descriptor_wait_unless(int fd, short events, nanos timeout, int interrupt)
{
    struct pollfd fds[] = {{fd, events, 0}, {interrupt, POLLIN, 0}};

    if (poll(fds, 2, poll_timeout(timeout)) >= 0)
        errno = fds[1].revents ? EINTR : ETIMEDOUT;
    return fds[0].revents != 0;
}

int signals_catch(const int *signals)
{
    sigset_t set;

    sigemptyset(&set);
    for (struct sigaction action; *signals; signals++) {
        if (sigaction(*signals, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, *signals);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    int fd = system_signals_open(&set);
    if (fd < 0)
        fail("cannot wait for signals: %s", error_text(errno));
    return fd;
}

void signals_release(int fd)
{
    sigset_t none;

    system_signals_close(fd);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
