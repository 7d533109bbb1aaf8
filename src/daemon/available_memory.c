#include "available_memory.h"

#include "base/minmax.h"
#include "base/number.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* UINT64_MAX if there is no such file, or it says "max". */
static uint64_t read_limit(const char *mount, struct text group, const char *name)
{
    char path[2 * PATH_MAX], line[32];
    uint64_t limit = UINT64_MAX;

    snprintf(path, sizeof path, "%s%.*s/%s", mount, (int)group.length, group.data, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return limit;
    if (fgets(line, sizeof line, file))
        number_parse((struct text){line, strcspn(line, "\n")}, UINT64_MAX, &limit);
    fclose(file);
    return limit;
}

/* The lowest limit of a cgroup and those above it. */
static uint64_t lowest_limit(const char *mount, const char *group, const char *name)
{
    uint64_t lowest = UINT64_MAX;

    for (const char *end = group + strcspn(group, "\n"); end;
         end = memrchr(group, '/', (size_t)(end - group)))
        lowest = min(lowest, read_limit(mount, (struct text){group, (size_t)(end - group)}, name));
    return lowest;
}

/* For a line of /proc/self/cgroup. Past memory.high, which systemd's MemoryHigh= sets, the kernel
 * does not kill the process but slows it to a halt. */
static uint64_t cgroup_limit(const char *line)
{
    const char *version_1 = strstr(line, ":memory:");

    if (text_starts_with(text_of(line), text_of("0::")))
        return min(lowest_limit("/sys/fs/cgroup", line + strlen("0::"), "memory.max"),
                   lowest_limit("/sys/fs/cgroup", line + strlen("0::"), "memory.high"));
    if (version_1)
        return lowest_limit("/sys/fs/cgroup/memory", version_1 + strlen(":memory:"),
                            "memory.limit_in_bytes");
    return UINT64_MAX;
}

size_t available_memory(void)
{
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t available = min(physical, SIZE_MAX / 2);

    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (groups) {
        for (char line[PATH_MAX]; fgets(line, sizeof line, groups);)
            available = min(available, cgroup_limit(line));
        fclose(groups);
    }
    return (size_t)available;
}
