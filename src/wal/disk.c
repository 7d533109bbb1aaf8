#include "disk.h"

#include "base/log.h"
#include "base/table.h"
#include "system/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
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
    int error = system_sync_directory(directory);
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

static int visit_entries(DIR *stream, int (*visit)(void *context, const char *name), void *context)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        int error = entry ? visit(context, entry->d_name) : errno;
        if (error || !entry)
            return error;
    }
}

int disk_list(struct disk *disk, int (*visit)(void *context, const char *name), void *context)
{
    int file = openat(disk->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *stream = file < 0 ? NULL : fdopendir(file);
    if (!stream) {
        int error = errno;
        disk_close_file(disk, file);
        return error;
    }
    int error = visit_entries(stream, visit, context);
    closedir(stream);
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

int disk_open_file(struct disk *disk, const char *name, enum disk_access access, int *file)
{
    static const int flags[] = {
        [DISK_READ] = O_RDONLY,
        [DISK_WRITE] = O_RDWR,
        [DISK_CREATE] = O_RDWR | O_CREAT | O_TRUNC,
    };
    *file = openat(disk->directory, name, flags[access] | O_CLOEXEC, 0600);
    if (*file >= 0 && access == DISK_CREATE)
        system_overwrite_in_place(*file);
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

/* A hole reads as zeros, and writing zeros over zeros harms nothing, even if it is cut short. */
static int fill_holes(struct disk *disk, int file, uint64_t size)
{
    char block[4096];
    int error = 0;

    for (uint64_t at = 0; at < size && !error; at += sizeof block) {
        size_t count = min(sizeof block, size - at);
        error = disk_read(disk, file, block, count, at);
        if (!error && block[0] == 0 && memcmp(block, block + 1, count - 1) == 0)
            error = disk_write_zeros(disk, file, at, at + count);
    }
    return error;
}

/* Some file systems, such as NFS, find out only at the sync that there was no room. */
static int allocate_by_writing(struct disk *disk, int file, uint64_t size)
{
    struct stat status;
    if (fstat(file, &status) < 0)
        return errno;

    uint64_t length = (uint64_t)status.st_size;
    bool has_holes = (uint64_t)status.st_blocks * 512 < length;
    int error = has_holes ? fill_holes(disk, file, min(length, size)) : 0;
    error = error ? error : disk_write_zeros(disk, file, length, size);
    return error || (!has_holes && length >= size) ? error : disk_sync(disk, file);
}

int disk_allocate(struct disk *disk, int file, uint64_t size)
{
    int error;
    while ((error = system_allocate(file, size)) == EINTR)
        continue;
    return error == ENOTSUP ? allocate_by_writing(disk, file, size) : error;
}

int disk_truncate(struct disk *disk, int file, uint64_t size)
{
    return outcome(ftruncate(file, (off_t)size));
}

int disk_sync(struct disk *disk, int file)
{
    return system_sync_file(file);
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
    char id[BOOT_ID_SIZE];
    return system_boot_id(id) ? table_hash((struct text){id, sizeof id}, 0) : 0;
}

uint64_t disk_mount_id(struct disk *disk)
{
    return system_mount_id(disk->directory);
}
