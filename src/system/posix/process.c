/* The POSIX side of system/process.h. */
#include "system/process.h"

#include "../exit_thread.h"
#include "descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/random.h>
#include <unistd.h>

static pthread_mutex_t spawning = PTHREAD_MUTEX_INITIALIZER;

uint64_t system_memory_limit(void)
{
    return UINT64_MAX;
}

uint64_t system_cpu_quota(void)
{
    return UINT64_MAX;
}

uint64_t system_descriptor_ceiling(void)
{
#ifdef __APPLE__
    return OPEN_MAX; /* the hard limit is infinite, but setrlimit refuses that as a soft one */
#else
    return UINT64_MAX;
#endif
}

bool system_random(uint64_t *value)
{
    return getentropy(value, sizeof *value) == 0;
}

void descriptors_begin(void)
{
    pthread_mutex_lock(&spawning);
}

void descriptors_end(const int *fds, int count)
{
    int error = errno;

    for (int i = 0; i < count; i++) {
        if (fds[i] >= 0)
            fcntl(fds[i], F_SETFD, FD_CLOEXEC);
    }
    pthread_mutex_unlock(&spawning);
    errno = error;
}

bool system_pipe(int ends[2])
{
    descriptors_begin();
    bool is_made = pipe(ends) == 0;
    descriptors_end(ends, is_made ? 2 : 0);
    return is_made;
}

int system_spawn(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char **argv, char **environment)
{
    pthread_mutex_lock(&spawning);
    int error = posix_spawn(pid, program, actions, attributes, argv, environment);
    pthread_mutex_unlock(&spawning);
    return error;
}

int system_watch_exit(pid_t child)
{
    return exit_thread_start(child);
}
