#include "directory.h"

#include "base/log.h"
#include "base/table.h"

#include <stdio.h>

#define RETRY_INTERVAL (100 * MILLISECOND)

bool fault_set(struct fault *fault, int error, const char *action, const char *file)
{
    if (!error)
        return false;
    *fault = (struct fault){.error = error, .action = action};
    snprintf(fault->file.text, sizeof fault->file.text, "%s", file);
    return true;
}

bool directory_fail(struct directory *directory, const struct fault *fault)
{
    if (!directory->has_failed)
        log_line("cannot %s %s/%s: %s", fault->action, directory->path, fault->file.text,
                 strerror(fault->error));
    directory->has_failed = true;
    return false;
}

bool directory_check(struct directory *directory, int error, const char *action, const char *file)
{
    struct fault fault;
    return !fault_set(&fault, error, action, file) || directory_fail(directory, &fault);
}

bool directory_fail_for_memory(struct directory *directory)
{
    return directory_check(directory, ENOMEM, "keep the log in", "");
}

bool directory_handle_outcome(struct directory *directory, const struct fault *fault,
                              struct stall *stall, nanos now)
{
    if (!disk_lacks_room(fault->error)) {
        stall->retry_at = 0;
        return !fault->error || directory_fail(directory, fault);
    }
    if (stall->retry_at == 0)
        log_line("cannot %s %s/%s: %s; trying until that works", fault->action, directory->path,
                 fault->file.text, strerror(fault->error));
    stall->retry_at = now + RETRY_INTERVAL;
    directory->needs_space |= fault->error != EFBIG;
    return false;
}

bool directory_rename(struct directory *directory, struct file_name from, struct file_name to)
{
    struct file_name_text name = file_name_text(from);
    int error = disk_rename(directory->disk, name.text, file_name_text(to).text);
    return directory_check(directory, error, "rename", name.text);
}

bool directory_sync(struct directory *directory)
{
    return directory_check(directory, disk_sync_directory(directory->disk), "sync", "");
}

uint64_t directory_draw_salt(struct directory *directory)
{
    uint64_t count = ++directory->salts_drawn;
    return table_hash((struct text){(const char *)&count, sizeof count}, directory->seed);
}
