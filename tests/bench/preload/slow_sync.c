/* For LD_PRELOAD: makes each sync take 2 ms longer. */
#include <sys/syscall.h>
#include <unistd.h>

static int sync_slowly(long call, int file)
{
    usleep(2000);
    return (int)syscall(call, file);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int fdatasync(int file)
{
    return sync_slowly(SYS_fdatasync, file);
}

int fsync(int file)
{
    return sync_slowly(SYS_fsync, file);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
