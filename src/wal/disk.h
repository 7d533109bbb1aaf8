/* Everything that the log asks of the operating system. The crash simulator links its own.
 *
 * A call that returns an int gives 0 or an errno value. Any thread may make any call. */
#pragma once

#include "base/minmax.h"
#include "base/text.h"

#include <errno.h>
#include <stdint.h>
#include <sys/uio.h>

enum disk_access { DISK_READ, DISK_WRITE, DISK_CREATE };

/* Makes the directory if need be, and locks it. Logs the cause and returns NULL on failure. */
struct disk *disk_open(const char *directory);
void disk_close(struct disk *disk);

/* Stops at the first error that `visit` returns. */
int disk_list(struct disk *disk, int (*visit)(void *context, const char *name), void *context);
int disk_rename(struct disk *disk, const char *from, const char *to);
int disk_remove(struct disk *disk, const char *name);
int disk_sync_directory(struct disk *disk);

/* DISK_CREATE empties a file that is there already, and asks that it be overwritten in place. */
int disk_open_file(struct disk *disk, const char *name, enum disk_access access, int *file);
void disk_close_file(struct disk *disk, int file);

int disk_size(struct disk *disk, int file, uint64_t *size);
/* All of the bytes, or an error. */
int disk_read(struct disk *disk, int file, void *to, size_t count, uint64_t offset);
/* All of the bytes, or an error. Uses up `pieces`. */
int disk_write(struct disk *disk, int file, struct iovec *pieces, int count, uint64_t offset);
int disk_allocate(struct disk *disk, int file, uint64_t size);
int disk_truncate(struct disk *disk, int file, uint64_t size);
/* After a failure, what was not yet synced may be gone, and reads show what is left. */
int disk_sync(struct disk *disk, int file);

/* The bytes that the file system has left for this process, or UINT64_MAX if it does not say. A
 * quota may allow fewer. */
uint64_t disk_free_bytes(struct disk *disk);
/* How far into a file this process may write. */
uint64_t disk_size_limit(struct disk *disk);
/* Two things whose change means that writes which were not synced may have been lost. */
uint64_t disk_boot_id(struct disk *disk); /* 0 if unknown */
uint64_t disk_mount_id(struct disk *disk);

static inline int disk_write_text(struct disk *disk, int file, struct text text, uint64_t offset)
{
    return disk_write(disk, file, &(struct iovec){(void *)text.data, text.length}, 1, offset);
}

static inline int disk_write_zeros(struct disk *disk, int file, uint64_t from, uint64_t to)
{
    static const char zeros[16 * 1024];
    int error = 0;
    for (; from < to && !error; from += sizeof zeros)
        error =
            disk_write_text(disk, file, (struct text){zeros, min(sizeof zeros, to - from)}, from);
    return error;
}

static inline bool disk_lacks_room(int error)
{
    return error == ENOSPC || error == EDQUOT || error == EFBIG;
}
