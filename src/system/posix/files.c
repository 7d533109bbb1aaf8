/* The POSIX side of system/files.h. */
#include "system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysctl.h>
#include <unistd.h>

#ifdef __APPLE__

#define BOOT_ID_NAME "kern.bootsessionuuid"

/* fsync leaves the data in the drive's cache. It is all that some network file systems have. */
int system_sync_file(int file)
{
    if (TEMP_FAILURE_RETRY(fcntl(file, F_FULLFSYNC)) != -1)
        return 0;
    if (errno != ENOTSUP && errno != ENOTTY && errno != EINVAL)
        return errno;
    return fsync(file) == 0 ? 0 : errno;
}

int system_sync_directory(int directory)
{
    return system_sync_file(directory);
}

/* F_PREALLOCATE adds room at the end, so it cannot fill holes. */
int system_allocate(int file, uint64_t size)
{
    fstore_t room = {
        .fst_flags = F_ALLOCATEALL, .fst_posmode = F_PEOFPOSMODE, .fst_length = (off_t)size};
    struct stat status;

    if (fstat(file, &status) != 0)
        return errno;
    if (status.st_size > 0)
        return ENOTSUP;
    if (fcntl(file, F_PREALLOCATE, &room) == -1)
        return errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? errno : ENOTSUP;
    return ftruncate(file, (off_t)size) == 0 ? 0 : errno;
}

#else

#define BOOT_ID_NAME "kern.boot_id"

int system_sync_file(int file)
{
    return fdatasync(file) == 0 ? 0 : errno;
}

int system_sync_directory(int directory)
{
    return fsync(directory) == 0 ? 0 : errno;
}

/* ZFS refuses with EINVAL. */
int system_allocate(int file, uint64_t size)
{
    int error = posix_fallocate(file, 0, (off_t)size);
    return error == EINVAL ? ENOTSUP : error;
}

#endif

void system_overwrite_in_place(int file)
{
}

/* macOS gives a UUID and a NUL, and FreeBSD 16 random bytes. */
bool system_boot_id(char id[BOOT_ID_SIZE])
{
    char value[BOOT_ID_SIZE + 1] = "";
    size_t size = sizeof value;

    if (sysctlbyname(BOOT_ID_NAME, value, &size, NULL, 0) != 0 || size <= 1)
        return false;
    memcpy(id, value, BOOT_ID_SIZE);
    return true;
}

uint64_t system_mount_id(int directory)
{
    return 0;
}

int system_temporary_file(void)
{
    const char *directory = getenv("TMPDIR");
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/beanstalk-XXXXXX",
             directory && *directory ? directory : "/tmp");
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    return file;
}
