/* The Linux side of system/process.h. */
#include "system/process.h"

#include "../exit_thread.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t system_descriptor_ceiling(void)
{
    return UINT64_MAX;
}

bool system_random(uint64_t *value)
{
    return getrandom(value, sizeof *value, GRND_NONBLOCK) == sizeof *value;
}

bool system_pipe(int ends[2])
{
    return pipe2(ends, O_CLOEXEC) == 0;
}

int system_spawn(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char **argv, char **environment)
{
    return posix_spawn(pid, program, actions, attributes, argv, environment);
}

/* Linux before 5.3 has no such call, and some containers forbid it. */
int system_watch_exit(pid_t child)
{
#ifdef SYS_pidfd_open
    int fd = (int)syscall(SYS_pidfd_open, child, 0);
    if (fd >= 0)
        return fd;
#endif
    return exit_thread_start(child);
}

int system_signals_open(const sigset_t *signals)
{
    return signalfd(-1, signals, SFD_CLOEXEC);
}

int system_signals_take(int fd)
{
    struct signalfd_siginfo info;
    return read(fd, &info, sizeof info) < 0 ? 0 : (int)info.ssi_signo;
}

void system_signals_close(int fd)
{
    close(fd);
}
