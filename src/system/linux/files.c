/* The kernel's own headers are not used: they may be older than the kernel, and Alpine has them in
 * a package apart. */
#include "system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int system_sync_file(int file)
{
    if (fdatasync(file) == 0)
        return 0;
    int error = errno;
    /* Linux marks the pages that it could not write as clean, and would go on showing them. */
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    return error;
}

int system_sync_directory(int directory)
{
    return fsync(directory) == 0 ? 0 : errno;
}

int system_allocate(int file, uint64_t size)
{
    return posix_fallocate(file, 0, (off_t)size);
}

/* Otherwise btrfs needs new room for every write, even to a file that has been allocated. Other
 * file systems refuse this, and do not need it. */
void system_overwrite_in_place(int file)
{
    enum { NO_COPY_ON_WRITE = 0x00800000 }; /* FS_NOCOW_FL */
    int flags = 0;

    /* FS_IOC_GETFLAGS and FS_IOC_SETFLAGS. The C libraries disagree on the type of a request. */
    if (syscall(SYS_ioctl, file, _IOR('f', 1, long), &flags) == 0)
        syscall(SYS_ioctl, file, _IOW('f', 2, long), &(int){flags | NO_COPY_ON_WRITE});
}

bool system_boot_id(char id[BOOT_ID_SIZE])
{
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_whole = read(file, id, BOOT_ID_SIZE) == BOOT_ID_SIZE;
    close(file);
    return is_whole;
}

/* Linux before 6.8 gives an id that may come again, and before 5.8 none. */
uint64_t system_mount_id(int directory)
{
    enum { MOUNT_ID = 0x1000, UNIQUE_MOUNT_ID = 0x4000 }; /* STATX_MNT_ID, STATX_MNT_ID_UNIQUE */
    struct {
        uint64_t before[18], mount_id, after[13];
    } status = {0}; /* struct statx */

    syscall(SYS_statx, directory, "", AT_EMPTY_PATH, MOUNT_ID | UNIQUE_MOUNT_ID, &status);
    return status.mount_id;
}

int system_temporary_file(void)
{
    return memfd_create("job", MFD_CLOEXEC);
}
