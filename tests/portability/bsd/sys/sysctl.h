/* The one value that src/system/posix asks sysctl for, so that the POSIX side runs on Linux. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <string.h>

static inline int sysctlbyname(const char *name, void *value, size_t *size, void *new_value,
                               size_t new_size)
{
    errno = ENOENT;
    FILE *file =
        strcmp(name, "kern.boot_id") ? NULL : fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file)
        return -1;
    *size = fread(value, 1, *size, file);
    return fclose(file);
}
