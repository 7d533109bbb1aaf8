/* The limits of the process's cgroup, of version 1 or 2, and of those above it. */
#include "system/process.h"

#include "base/minmax.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_LIMIT UINT64_MAX

/* The first two numbers of a file. NO_LIMIT if there is no such file, or it says "max" or -1. */
struct setting {
    uint64_t first, second;
};

static struct setting read_setting(const char *directory, const char *name)
{
    struct setting setting = {NO_LIMIT, NO_LIMIT};
    char path[2 * PATH_MAX], line[64], *rest;

    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return setting;
    if (fgets(line, sizeof line, file) && isdigit((unsigned char)line[0])) {
        setting.first = strtoull(line, &rest, 10);
        setting.second = strtoull(rest, NULL, 10);
    }
    fclose(file);
    return setting;
}

/* Past memory.high, which systemd's MemoryHigh= sets, the kernel does not kill the process but
 * slows it to a halt. */
static uint64_t memory_limit_in(const char *directory)
{
    return min(read_setting(directory, "memory.limit_in_bytes").first,
               min(read_setting(directory, "memory.max").first,
                   read_setting(directory, "memory.high").first));
}

static uint64_t cpu_quota_in(const char *directory)
{
    struct setting quota = read_setting(directory, "cpu.max");

    if (quota.first == NO_LIMIT)
        quota = (struct setting){read_setting(directory, "cpu.cfs_quota_us").first,
                                 read_setting(directory, "cpu.cfs_period_us").first};
    return quota.first == NO_LIMIT || quota.second == 0 ? NO_LIMIT
                                                        : quota.first * 1000 / quota.second;
}

/* A line of /proc/self/cgroup is ID:CONTROLLERS:PATH, with no controllers in version 2. Returns the
 * controller's directory under /sys/fs/cgroup, or NULL if the line is about others. */
static const char *hierarchy_of(char *controllers, const char *wanted)
{
    if (*controllers == '\0')
        return "";
    for (const char *each; (each = strsep(&controllers, ","));) {
        if (strcmp(each, wanted) == 0)
            return wanted;
    }
    return NULL;
}

static uint64_t lowest_limit(const char *controller, uint64_t (*limit_in)(const char *directory))
{
    uint64_t lowest = NO_LIMIT;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return lowest;

    for (char line[PATH_MAX], directory[PATH_MAX + 32]; fgets(line, sizeof line, groups);) {
        char *path = line;
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        const char *hierarchy = path ? hierarchy_of(controllers, controller) : NULL;

        for (char *end = hierarchy ? strchrnul(path, '\n') : NULL; end; end = strrchr(path, '/')) {
            *end = '\0';
            snprintf(directory, sizeof directory, "/sys/fs/cgroup/%s%s", hierarchy, path);
            lowest = min(lowest, limit_in(directory));
        }
    }
    fclose(groups);
    return lowest;
}

uint64_t system_memory_limit(void)
{
    return lowest_limit("memory", memory_limit_in);
}

uint64_t system_cpu_quota(void)
{
    return lowest_limit("cpu", cpu_quota_in);
}
