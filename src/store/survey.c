#include "startup.h"

#include "base/log.h"

#include <stdlib.h>

static enum file_kind group_of(const struct entry *entry)
{
    return entry->name.kind == FILE_DAMAGED ? FILE_LOG : entry->name.kind;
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
    struct startup *startup = context;
    struct file_name name;
    startup->has_state |= strcmp(text, STATE_NAME) == 0;
    if (!file_name_parse(text, &name))
        return 0;

    if (startup->entry_count == startup->entry_capacity) {
        struct entry *entries =
            reallocarray(startup->entries, startup->entry_capacity *= 2, sizeof *entries);
        if (!entries)
            return ENOMEM;
        startup->entries = entries;
    }
    startup->entries[startup->entry_count++] = (struct entry){.name = name};
    return 0;
}

struct entries survey_entries(const struct startup *startup, enum file_kind kind)
{
    struct entry *first = startup->entries, *all_end = first + startup->entry_count;
    while (first < all_end && group_of(first) != kind)
        first++;
    struct entry *end = first;
    while (end < all_end && group_of(end) == kind)
        end++;
    return (struct entries){first, end};
}

uint64_t survey_binlogs(const struct startup *startup)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < startup->entry_count; i++) {
        const struct file_name *name = &startup->entries[i].name;
        sum += name->kind == FILE_BINLOG || name->kind == FILE_IMPORTED ? name->number : 0;
    }
    return sum;
}

uint64_t survey_first_file(const struct startup *startup)
{
    const struct state *state = &startup->store->state;
    if (state->synced.file > 0 || startup->synced.file == 0)
        return state->synced.file > 0 ? state->oldest_file : 0;

    /* Without syncs, files go without the state being told. */
    struct entries logs = survey_entries(startup, FILE_LOG);
    while (logs.first < logs.end && logs.first->name.number < state->oldest_file)
        logs.first++;
    return logs.first < logs.end ? logs.first->name.number : startup->synced.file;
}

/* Mounts also change whenever a container is restarted, so they only count for a server that shows
 * ids before they are synced. */
static uint64_t cache_id_of(struct disk *disk, bool with_mount)
{
    uint64_t boot = disk_boot_id(disk);
    return boot != 0 && with_mount ? boot + 1 + disk_mount_id(disk) : boot;
}

static bool read_state(struct startup *startup)
{
    struct store *store = startup->store;
    struct state_reading reading = {0};
    int error = disk_open_file(store->disk, STATE_NAME, DISK_WRITE, &store->state_file);
    if (!store_check(store, error, "open", STATE_NAME) ||
        !store_check(store, state_read(store->disk, store->state_file, &reading), "read",
                     STATE_NAME))
        return false;

    if (reading.other_version && !(store->config.salvage && reading.intact_copies > 0)) {
        log_line("%s/%s is of format version %u, and this server only knows version %d; nothing "
                 "was changed%s",
                 store->config.directory, STATE_NAME, reading.other_version, FORMAT_VERSION,
                 reading.intact_copies > 0 ? " (if no newer server has run here, that is damage, "
                                             "which --salvage repairs)"
                                           : "");
        return false;
    }
    if (reading.intact_copies == 1)
        log_line("one of the two copies in %s/%s is damaged; using the other",
                 store->config.directory, STATE_NAME);

    store->state = reading.state;
    startup->is_state_lost = reading.intact_copies == 0;
    uint64_t cache_id = reading.note.cache_id;
    bool is_same_cache = cache_id != 0 && (cache_id == cache_id_of(store->disk, false) ||
                                           cache_id == cache_id_of(store->disk, true));
    startup->may_have_lost_ids = !is_same_cache;
    startup->synced = reading.state.synced;
    if ((is_same_cache || startup->synced.file > 0) &&
        position_before(startup->synced, reading.note.synced))
        startup->synced = reading.note.synced;
    return true;
}

static bool has_any(const struct startup *startup, enum file_kind kind)
{
    for (size_t i = 0; i < startup->entry_count; i++) {
        if (startup->entries[i].name.kind == kind)
            return true;
    }
    return false;
}

bool survey_directory(struct startup *startup)
{
    struct store *store = startup->store;
    const char *directory = store->config.directory;

    store->cache_id = cache_id_of(store->disk, store->config.sync_interval > 0);
    startup->entries = calloc(startup->entry_capacity = 64, sizeof *startup->entries);
    if (!startup->entries)
        return store_fail_for_memory(store);
    if (!store_check(store, disk_list(store->disk, add_entry, startup), "list", ""))
        return false;
    qsort(startup->entries, startup->entry_count, sizeof *startup->entries, compare_entries);

    if (!startup->has_state)
        startup->is_state_lost = has_any(startup, FILE_LOG);
    else if (!read_state(startup))
        return false;

    if (startup->is_state_lost) {
        log_line("%s/%s is %s%s", directory, STATE_NAME,
                 startup->has_state ? "damaged at offset 0" : "missing",
                 store->config.salvage ? "; making a new one" : SALVAGE_ADVICE);
        store->state.phase = PHASE_OPEN;
        if (!store->config.salvage)
            return false;
    }
    if (store->state.phase == PHASE_IMPORTED && store->state.binlogs != survey_binlogs(startup)) {
        log_line(
            "an older server has run in %s since an upgrade was cut short; every job is in "
            "binlog.* or imported.binlog.*, so delete state and log.* to import binlog.* again",
            directory);
        return false;
    }
    if (store->state.phase == PHASE_OPEN && has_any(startup, FILE_BINLOG)) {
        log_line("%s holds both this server's log and binlog files that an older server wrote "
                 "later; move the binlog.* files to a directory of their own, to be served from "
                 "there",
                 directory);
        return false;
    }
    return true;
}
