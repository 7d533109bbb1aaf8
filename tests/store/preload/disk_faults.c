/* For LD_PRELOAD: makes the disk misbehave for as long as a file of the fault's name is in the
 * directory $DISK_FAULTS. Each sync of a log file that has been started adds a byte to `syncs`. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

struct path {
    char text[PATH_MAX];
};

static struct path path_of(const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", getenv("DISK_FAULTS"), name);
    return path;
}

static bool is_on(const char *fault)
{
    return access(path_of(fault).text, F_OK) == 0;
}

static void hang_while(const char *fault)
{
    while (is_on(fault))
        usleep(1000);
}

static bool is_log(int file)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 &&
           strncmp(strrchr(path, '/'), "/log.", 5) == 0;
}

static int fail(int error)
{
    errno = error;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int fdatasync(int file)
{
    if (is_log(file)) {
        int tally = open(path_of("syncs").text, O_WRONLY | O_CREAT | O_APPEND, 0600);
        if (write(tally, "s", 1) != 1)
            abort();
        close(tally);
        if (is_on("sync-fails"))
            return fail(EIO);
    }
    hang_while("sync-hangs");
    return (int)syscall(SYS_fdatasync, file);
}

/* The server uses this one only for directories. */
int fsync(int file)
{
    return is_on("no-directory-sync") ? fail(EINVAL) : (int)syscall(SYS_fsync, file);
}

ssize_t pwritev(int file, const struct iovec *pieces, int count, off_t offset)
{
    hang_while("write-hangs");
    if (is_log(file) && is_on("write-fails"))
        return fail(EIO);
    if (is_log(file) && is_on("write-finds-no-room"))
        return fail(ENOSPC);
    return syscall(SYS_pwritev, file, pieces, count, (long)offset, (long)(offset >> 32));
}

int posix_fallocate(int file, off_t offset, off_t count)
{
    struct stat status;
    hang_while("allocation-hangs");
    if (is_on("full") && fstat(file, &status) == 0 && status.st_size < offset + count)
        return ENOSPC;
    return fallocate(file, 0, offset, count) == 0 ? 0 : errno;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
