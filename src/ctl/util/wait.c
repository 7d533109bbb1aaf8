/* Wrappers for poll and signalfd. */
#include "wait.h"

#include "fail.h"

#include <errno.h>
#include <limits.h>
#include <sys/signalfd.h>
#include <unistd.h>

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
    int fd = signalfd(-1, &set, SFD_CLOEXEC);
    if (fd < 0)
        fail("cannot wait for signals: %s", error_text(errno));
    sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

int signals_take(int fd)
{
    struct signalfd_siginfo info;
    return read(fd, &info, sizeof info) < 0 ? 0 : (int)info.ssi_signo;
}

void signals_release(int fd)
{
    sigset_t none;

    close(fd);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
