#include "disk.h"

#include "base/log.h"
#include "base/table.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/fs.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct disk {
    int directory, lock;
};

static int outcome(long result)
{
    return result < 0 ? errno : 0;
}

/* Some file systems, such as shared folders and CIFS, have no such operation. */
static int sync_directory(int directory)
{
    int error = outcome(fsync(directory));
    return error == EINVAL || error == ENOTSUP ? 0 : error;
}

static int make_directory(const char *path)
{
    char *copy = strdup(path);
    if (!copy)
        return ENOMEM;
    const char *parent = dirname(copy);

    int error = outcome(mkdir(path, 0700));
    if (error == ENOENT && strlen(parent) < strlen(path) && !(error = make_directory(parent)))
        error = outcome(mkdir(path, 0700));
    if (!error) {
        int file = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        error = file < 0 ? errno : sync_directory(file);
        if (file >= 0)
            close(file);
    }
    free(copy);
    return error == EEXIST ? 0 : error;
}

/* The lock is the one that beanstalkd 1.x takes, so each keeps the other out. */
static int enter(struct disk *disk, const char *directory)
{
    int error = make_directory(directory);
    if (error)
        return error;
    disk->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (disk->directory < 0)
        return errno;
    disk->lock = openat(disk->directory, "lock", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (disk->lock < 0)
        return errno;
    error = outcome(fcntl(disk->lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}));
    return error == EACCES ? EAGAIN : error;
}

struct disk *disk_open(const char *directory)
{
    struct disk opened = {-1, -1};
    int error = enter(&opened, directory);
    struct disk *disk = error ? NULL : malloc(sizeof *disk);
    if (disk)
        return memcpy(disk, &opened, sizeof opened);

    if (error == EAGAIN)
        log_line("the log directory %s is locked: another server is using it", directory);
    else
        log_line("cannot use %s as the log directory: %s", directory,
                 strerror(error ? error : ENOMEM));
    disk_close_file(&opened, opened.lock);
    disk_close_file(&opened, opened.directory);
    return NULL;
}

void disk_close(struct disk *disk)
{
    close(disk->lock);
    close(disk->directory);
    free(disk);
}

int disk_list(struct disk *disk, int (*visit)(void *context, const char *name), void *context)
{
    struct dirent **entries;
    int count = scandirat(disk->directory, ".", &entries, NULL, NULL), error = 0;
    if (count < 0)
        return errno;
    for (int i = 0; i < count; i++) {
        error = error ? error : visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return error;
}

int disk_rename(struct disk *disk, const char *from, const char *to)
{
    return outcome(renameat(disk->directory, from, disk->directory, to));
}

int disk_remove(struct disk *disk, const char *name)
{
    int error = outcome(unlinkat(disk->directory, name, 0));
    sched_yield(); /* freeing a file's pages takes a millisecond, and the loop may want this CPU */
    return error;
}

int disk_sync_directory(struct disk *disk)
{
    return sync_directory(disk->directory);
}

/* Otherwise btrfs needs new room for every write, even to a file that has been allocated. It only
 * takes this for an empty file. Other file systems refuse it, and do not need it. */
static void turn_off_copy_on_write(int file)
{
    int flags = 0;
    if (ioctl(file, FS_IOC_GETFLAGS, &flags) == 0)
        ioctl(file, FS_IOC_SETFLAGS, &(int){flags | FS_NOCOW_FL});
}

int disk_open_file(struct disk *disk, const char *name, enum disk_access access, int *file)
{
    static const int flags[] = {
        [DISK_READ] = O_RDONLY,
        [DISK_WRITE] = O_RDWR,
        [DISK_CREATE] = O_RDWR | O_CREAT | O_TRUNC,
    };
    *file = openat(disk->directory, name, flags[access] | O_CLOEXEC, 0600);
    if (*file >= 0 && access == DISK_CREATE)
        turn_off_copy_on_write(*file);
    return outcome(*file);
}

void disk_close_file(struct disk *disk, int file)
{
    if (file >= 0)
        close(file);
}

int disk_size(struct disk *disk, int file, uint64_t *size)
{
    struct stat status;
    if (fstat(file, &status) < 0)
        return errno;
    *size = (uint64_t)status.st_size;
    return 0;
}

int disk_read(struct disk *disk, int file, void *to, size_t count, uint64_t offset)
{
    for (size_t done = 0; done < count;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(file, (char *)to + done, count - done, (off_t)(offset + done)));
        if (got <= 0)
            return got < 0 ? errno : EIO;
        done += (size_t)got;
    }
    return 0;
}

int disk_write(struct disk *disk, int file, struct iovec *pieces, int count, uint64_t offset)
{
    while (count > 0) {
        ssize_t result = TEMP_FAILURE_RETRY(pwritev(file, pieces, count, (off_t)offset));
        if (result < 0)
            return errno;
        size_t written = (size_t)result;
        offset += written;
        for (; count > 0 && written >= pieces->iov_len; pieces++, count--)
            written -= pieces->iov_len;
        if (count > 0)
            *pieces = (struct iovec){(char *)pieces->iov_base + written, pieces->iov_len - written};
    }
    return 0;
}

int disk_allocate(struct disk *disk, int file, uint64_t size)
{
    int error;
    while ((error = posix_fallocate(file, 0, (off_t)size)) == EINTR)
        continue;
    return error;
}

int disk_truncate(struct disk *disk, int file, uint64_t size)
{
    return outcome(ftruncate(file, (off_t)size));
}

int disk_sync(struct disk *disk, int file)
{
    int error = outcome(fdatasync(file));
    /* Linux marks the pages that it could not write as clean, and would go on showing them. */
    if (error)
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    return error;
}

uint64_t disk_free_bytes(struct disk *disk)
{
    struct statvfs status;
    if (fstatvfs(disk->directory, &status) < 0 || status.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)status.f_bavail * status.f_frsize;
}

uint64_t disk_size_limit(struct disk *disk)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

uint64_t disk_boot_id(struct disk *disk)
{
    char id[36];
    int file;
    if (disk_open_file(disk, "/proc/sys/kernel/random/boot_id", DISK_READ, &file) != 0)
        return 0;
    int error = disk_read(disk, file, id, sizeof id, 0);
    close(file);
    return error ? 0 : table_hash((struct text){id, sizeof id}, 0);
}

uint64_t disk_mount_id(struct disk *disk)
{
    /* STATX_MNT_ID_UNIQUE. Linux before 6.8 ignores it, and gives an id that may come again. */
    enum { NEVER_REUSED = 0x4000 };
    struct statx status = {0};
    statx(disk->directory, "", AT_EMPTY_PATH, STATX_MNT_ID | NEVER_REUSED, &status);
    return status.stx_mnt_id;
}
