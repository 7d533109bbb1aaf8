#include "startup.h"

#include "base/log.h"
#include "chain.h"
#include "salvage.h"

#include <limits.h>
#include <stdio.h>

bool startup_scan(struct startup *startup)
{
    struct scan *scan = &startup->scan;
    if (!scan_directory(scan, startup->directory, startup->manifest_file, startup->may_salvage))
        return false;

    struct entries found = scan_entries(scan, FILE_SEGMENT);
    startup->last_number = max(max(scan->synced.segment, scan->manifest.oldest_segment),
                               found.first < found.end ? found.end[-1].name.number : 0);
    return true;
}

static bool import_binlogs(struct startup *startup, struct log_consumer *consumer)
{
    struct directory *directory = startup->directory;
    struct entries binlogs = scan_entries(&startup->scan, FILE_BINLOG);

    for (const struct entry *entry = binlogs.first; entry < binlogs.end; entry++) {
        struct file_name_text name = file_name_text(entry->name);
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", directory->path, name.text);

        struct reader reader = reader_open(directory->disk, name.text);
        bool is_imported = consumer->import(consumer, &reader, path, startup->may_salvage);
        if (!directory_check(directory, reader_close(&reader), "read", name.text) || !is_imported)
            return false;
    }
    return true;
}

bool startup_read(struct startup *startup, struct log_consumer *consumer)
{
    struct scan *scan = &startup->scan;
    if (scan->manifest.phase == MANIFEST_NEW)
        return import_binlogs(startup, consumer);

    struct replay replay = {.directory = startup->directory, .consumer = consumer};
    startup->salvages =
        startup->may_salvage && (scan->is_manifest_lost || !chain_is_whole(scan, &replay));
    bool is_read = !startup->directory->has_failed &&
                   (startup->salvages ? salvage_replay(scan, &replay, startup->last_number)
                                      : chain_replay(scan, &replay, startup->segments));
    startup->next_id = replay.next_id;
    replay_free(&replay);
    return is_read;
}

/* After an error for lack of room, gives up a spare. True if there was one, so a retry may work. */
static bool frees_space(struct startup *startup, int error)
{
    return disk_lacks_room(error) && spares_remove_now(startup->spares);
}

bool startup_save_manifest(struct startup *startup, const struct manifest *manifest)
{
    int error;
    while (frees_space(startup, error = manifest_save(startup->manifest_file, manifest)))
        continue;
    return directory_check(startup->directory, error, "save", MANIFEST_NAME);
}

static bool create_manifest(struct startup *startup, const struct manifest *manifest)
{
    int error = manifest_create(startup->manifest_file, manifest);
    return directory_check(startup->directory, error, "create", MANIFEST_NAME);
}

/* Makes both copies of the manifest durable, in format 2. The one that was read may be unsynced,
 * the only intact one, or of format 1. */
static bool secure_manifest(struct startup *startup)
{
    const struct scan *scan = &startup->scan;
    if (scan->is_manifest_lost)
        return true;
    if (!scan->has_manifest)
        return create_manifest(startup, &scan->manifest);

    int error;
    while (frees_space(startup, error = manifest_sync(startup->manifest_file)))
        continue;
    return directory_check(startup->directory, error, "sync", MANIFEST_NAME) &&
           startup_save_manifest(startup, &scan->manifest) && directory_sync(startup->directory);
}

static bool adopt_spares(struct startup *startup)
{
    struct entries found = scan_entries(&startup->scan, FILE_SPARE);
    for (const struct entry *entry = found.first; entry < found.end; entry++) {
        if (!spares_adopt(startup->spares, entry->name))
            return false;
    }
    return true;
}

static bool retire_stray(struct startup *startup, struct file_name name)
{
    struct directory *directory = startup->directory;
    struct scan *scan = &startup->scan;

    if (scan->manifest.phase != MANIFEST_NEW && !startup->salvages &&
        name.number >= scan->manifest.oldest_segment &&
        chain_read_header(directory->disk, name, &(struct segment_header){0})) {
        log_line("dropped %s/%s, which had not been synced and comes after a break",
                 directory->path, file_name_text(name).text);
        scan->may_have_lost_ids = true;
    }
    struct file_name spare = spares_draw_name(startup->spares);
    return directory_rename(directory, name, spare) && spares_adopt(startup->spares, spare);
}

/* Segments that are not in the chain become spares. */
static bool retire_strays(struct startup *startup)
{
    const struct segment *kept = startup->segments->oldest;
    struct entries found = scan_entries(&startup->scan, FILE_SEGMENT);

    for (const struct entry *entry = found.first; entry < found.end; entry++) {
        if (entry->name.kind != FILE_SEGMENT)
            continue;
        if (kept && kept->name.number == entry->name.number && kept->name.salt == entry->name.salt)
            kept = kept->next;
        else if (!retire_stray(startup, entry->name))
            return false;
    }
    return directory_sync(startup->directory);
}

bool startup_prepare(struct startup *startup)
{
    struct scan *scan = &startup->scan;
    struct segment *last = startup->segments->current;
    if (!adopt_spares(startup) || !secure_manifest(startup) ||
        (!startup->salvages && !retire_strays(startup)) ||
        (last && !chain_trim(scan, startup->directory, last, startup->spares->usual_size)))
        return false;

    startup->next_id = max(startup->next_id, scan->manifest.next_id);
    if (scan->may_have_lost_ids)
        startup->next_id = max(startup->next_id, scan->manifest.id_limit);
    return true;
}

static bool set_binlogs_aside(struct startup *startup, struct entries binlogs)
{
    for (const struct entry *entry = binlogs.first; entry < binlogs.end; entry++) {
        struct file_name imported = {FILE_IMPORTED, entry->name.number, 0};
        if (!directory_rename(startup->directory, entry->name, imported))
            return false;
    }
    log_line("imported the old binlog; its files are now %s/imported.binlog.*, and %s",
             startup->directory->path,
             startup->may_salvage ? "still hold whatever was dropped" : "may be deleted");
    return directory_sync(startup->directory);
}

bool startup_commit(struct startup *startup, struct manifest *manifest)
{
    struct scan *scan = &startup->scan;
    struct entries binlogs = scan_entries(scan, FILE_BINLOG);
    manifest->phase = binlogs.first < binlogs.end ? MANIFEST_IMPORTED : MANIFEST_OPEN;
    manifest->binlogs = scan_sum_binlogs(scan);

    if ((startup->salvages && !salvage_set_aside(scan, startup->directory)) ||
        !(scan->is_manifest_lost ? create_manifest : startup_save_manifest)(startup, manifest))
        return false;
    if (manifest->phase == MANIFEST_IMPORTED) {
        manifest->phase = MANIFEST_OPEN;
        if (!set_binlogs_aside(startup, binlogs) || !startup_save_manifest(startup, manifest))
            return false;
    }
    return !startup->salvages || retire_strays(startup);
}

void startup_discard_draft(struct startup *startup)
{
    for (const struct segment *draft = startup->segments->oldest; draft; draft = draft->next)
        disk_remove(startup->directory->disk, file_name_text(draft->name).text);
    while (spares_remove_now(startup->spares))
        continue;
}
