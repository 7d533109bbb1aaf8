/* Files, where systems differ. Unless it says otherwise, a call gives 0 or an errno value. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These two return once the drive itself has the data, and not just its cache. */
int system_sync_file(int file);
int system_sync_directory(int directory);

/* Sets room aside for the first `size` bytes, and makes the file that long if it is shorter.
 * ENOTSUP if the file system cannot. */
int system_allocate(int file, uint64_t size);

/* Asks that an empty file's blocks be overwritten where they are, and not copied. */
void system_overwrite_in_place(int file);

/* Writes an id of this boot. False if there is none. */
enum { BOOT_ID_SIZE = 36 };
bool system_boot_id(char id[BOOT_ID_SIZE]);
/* Of the mount that holds the directory, or 0. */
uint64_t system_mount_id(int directory);

/* Opens an empty file that has no name, and is closed on exec. -1, with errno set, on failure. */
int system_temporary_file(void);
