#include "process.h"

#include "base/log.h"
#include "system/memory.h"
#include "system/process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

void process_prepare(void)
{
    signal(SIGPIPE, SIG_IGN);
    system_tune_malloc();
}

uint64_t process_raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t most = min(limit.rlim_max, system_descriptor_ceiling());
    struct rlimit raised = {max(most, limit.rlim_cur), limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void process_grow_descriptor_table(uint64_t count)
{
    enum { MOST = 128 * 1024 }; /* which takes a megabyte of the kernel's memory */
    int last = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)min(count, MOST) - 1);

    if (last >= 0)
        close(last);
}

size_t process_available_memory(void)
{
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return (size_t)min(min(physical, system_memory_limit()), SIZE_MAX / 2);
}

/* Any quota short of the whole machine can be used up, since other processes may share it. */
bool process_has_cpu_to_spare(void)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    return cpus > 1 && system_cpu_quota() >= (uint64_t)cpus * 1000;
}

bool process_become(const char *user)
{
    const struct passwd *entry = getpwnam(user);
    if (!entry) {
        log_line("cannot become %s: there is no such user", user);
        return false;
    }
    if (geteuid() != 0 && getuid() == entry->pw_uid)
        return true; /* already there, and only root may drop groups */
    if (setgroups(0, NULL) != 0 || setgid(entry->pw_gid) != 0 || setuid(entry->pw_uid) != 0) {
        log_line("cannot become %s: %s", user, strerror(errno));
        return false;
    }
    return true;
}

uint64_t process_random(void)
{
    /* Early in a boot the kernel may have none yet, and nothing here is worth waiting for it. */
    uint64_t value;
    return system_random(&value) ? value : clock_wall();
}

static nanos to_nanos(struct timeval time)
{
    return (nanos)time.tv_sec * SECOND + (nanos)time.tv_usec * MICROSECOND;
}

static void read_cpu_time(nanos *user, nanos *system)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    *user = to_nanos(usage.ru_utime);
    *system = to_nanos(usage.ru_stime);
}

struct process_facts process_describe(struct identity *identity)
{
    uname(&identity->system);
    /* It starts with a letter from a to d, so that no client takes it for a number. */
    uint64_t random = process_random();
    snprintf(identity->id, sizeof identity->id, "%c%015" PRIx64, 'a' + (int)(random % 4),
             random >> 4);

    return (struct process_facts){
        .pid = (uint64_t)getpid(),
        .id = identity->id,
        .build_version = BUILD_VERSION,
        .hostname = identity->system.nodename,
        .os = identity->system.version,
        .platform = identity->system.machine,
        .read_cpu_time = read_cpu_time,
    };
}
