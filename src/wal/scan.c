#include "scan.h"

#include "base/log.h"

#include <stdlib.h>

static enum file_kind group_of(const struct entry *entry)
{
    return entry->name.kind == FILE_DAMAGED ? FILE_SEGMENT : entry->name.kind;
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    if (group_of(a) != group_of(b))
        return group_of(a) < group_of(b) ? -1 : 1;
    return (a->name.number > b->name.number) - (a->name.number < b->name.number);
}

static int add_entry(void *context, const char *text)
{
    struct scan *scan = context;
    struct file_name name;
    scan->has_manifest |= strcmp(text, MANIFEST_NAME) == 0;
    if (!file_name_parse(text, &name))
        return 0;

    if (scan->entry_count == scan->entry_capacity) {
        struct entry *entries =
            reallocarray(scan->entries, scan->entry_capacity *= 2, sizeof *entries);
        if (!entries)
            return ENOMEM;
        scan->entries = entries;
    }
    scan->entries[scan->entry_count++] = (struct entry){.name = name};
    return 0;
}

struct entries scan_entries(const struct scan *scan, enum file_kind kind)
{
    struct entry *first = scan->entries, *all_end = first + scan->entry_count;
    while (first < all_end && group_of(first) != kind)
        first++;
    struct entry *end = first;
    while (end < all_end && group_of(end) == kind)
        end++;
    return (struct entries){first, end};
}

uint64_t scan_sum_binlogs(const struct scan *scan)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < scan->entry_count; i++) {
        const struct file_name *name = &scan->entries[i].name;
        sum += name->kind == FILE_BINLOG || name->kind == FILE_IMPORTED ? name->number : 0;
    }
    return sum;
}

uint64_t scan_first_segment(const struct scan *scan)
{
    const struct manifest *manifest = &scan->manifest;
    if (manifest->synced.segment > 0)
        return manifest->oldest_segment;
    if (scan->synced.segment == 0)
        return 0;

    /* A server under -F was killed. It removes segments without telling the manifest. */
    struct entries found = scan_entries(scan, FILE_SEGMENT);
    while (found.first < found.end && found.first->name.number < manifest->oldest_segment)
        found.first++;
    return found.first < found.end ? found.first->name.number : scan->synced.segment;
}

uint64_t scan_cache_id(struct disk *disk, bool with_mount)
{
    uint64_t boot = disk_boot_id(disk);
    return boot != 0 && with_mount ? boot + 1 + disk_mount_id(disk) : boot;
}

static void use_watermark(struct scan *scan, struct disk *disk, const struct watermark *watermark)
{
    bool is_same_cache =
        watermark->cache_id != 0 && (watermark->cache_id == scan_cache_id(disk, false) ||
                                     watermark->cache_id == scan_cache_id(disk, true));
    scan->may_have_lost_ids = !is_same_cache;
    if ((is_same_cache || scan->synced.segment > 0) &&
        position_before(scan->synced, watermark->reached))
        scan->synced = watermark->reached;
}

static bool read_manifest(struct scan *scan, struct directory *directory,
                          struct manifest_file *file, bool may_salvage)
{
    struct manifest_reading reading = {0};
    int error = disk_open_file(file->disk, MANIFEST_NAME, DISK_WRITE, &file->descriptor);
    if (!directory_check(directory, error, "open", MANIFEST_NAME) ||
        !directory_check(directory, manifest_read(file, &reading), "read", MANIFEST_NAME))
        return false;

    if (reading.later_version && !(may_salvage && reading.intact_copies > 0)) {
        log_line("%s/%s is of format version %u, and this server only knows versions up to %d; "
                 "nothing was changed%s",
                 directory->path, MANIFEST_NAME, reading.later_version, FORMAT_VERSION,
                 reading.intact_copies > 0 ? " (if no newer server has run here, that is damage, "
                                             "which --salvage repairs)"
                                           : "");
        return false;
    }
    if (reading.intact_copies == 1)
        log_line("one of the two copies in %s/%s is damaged; using the other", directory->path,
                 MANIFEST_NAME);

    scan->is_manifest_lost = reading.intact_copies == 0;
    scan->manifest = reading.manifest;
    scan->synced = reading.manifest.synced;
    use_watermark(scan, file->disk, &reading.watermark);
    return true;
}

static bool has_any(const struct scan *scan, enum file_kind kind)
{
    for (size_t i = 0; i < scan->entry_count; i++) {
        if (scan->entries[i].name.kind == kind)
            return true;
    }
    return false;
}

static bool check_binlogs(const struct scan *scan, const char *path)
{
    const struct manifest *manifest = &scan->manifest;
    if (manifest->phase == MANIFEST_IMPORTED && manifest->binlogs != scan_sum_binlogs(scan)) {
        log_line(
            "an older server has run in %s since an upgrade was cut short; every job is in "
            "binlog.* or imported.binlog.*, so delete state and log.* to import binlog.* again",
            path);
        return false;
    }
    if (manifest->phase == MANIFEST_OPEN && has_any(scan, FILE_BINLOG)) {
        log_line("%s holds both this server's log and binlog files that an older server wrote "
                 "later; move the binlog.* files to a directory of their own, to be served from "
                 "there",
                 path);
        return false;
    }
    return true;
}

bool scan_directory(struct scan *scan, struct directory *directory, struct manifest_file *file,
                    bool may_salvage)
{
    scan->entries = calloc(scan->entry_capacity = 64, sizeof *scan->entries);
    if (!scan->entries)
        return directory_fail_for_memory(directory);
    if (!directory_check(directory, disk_list(directory->disk, add_entry, scan), "list", ""))
        return false;
    qsort(scan->entries, scan->entry_count, sizeof *scan->entries, compare_entries);

    if (!scan->has_manifest)
        scan->is_manifest_lost = has_any(scan, FILE_SEGMENT);
    else if (!read_manifest(scan, directory, file, may_salvage))
        return false;

    if (scan->is_manifest_lost) {
        log_line("%s/%s is %s%s", directory->path, MANIFEST_NAME,
                 scan->has_manifest ? "damaged at offset 0" : "missing",
                 may_salvage ? "; making a new one" : SALVAGE_ADVICE);
        scan->manifest.phase = MANIFEST_OPEN;
        if (!may_salvage)
            return false;
    }
    return check_binlogs(scan, directory->path);
}

void scan_free(struct scan *scan)
{
    free(scan->entries);
    *scan = (struct scan){0};
}
