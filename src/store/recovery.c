/* A start first reads, changing nothing, and then writes. It can be cut short at any point. */
#include "startup.h"

#include "base/log.h"

#include <inttypes.h>
#include <stdlib.h>

/* An import or a salvage, like a first start, ends by writing all that it has read to new files.
 * Until then that is on the books of a stand-in, whose number comes just before theirs. */
static bool add_stand_in(struct startup *startup)
{
    struct store *store = startup->store;
    struct entries logs = survey_entries(startup, FILE_LOG);
    struct file_name name = {.number = max(startup->synced.file, store->state.oldest_file)};
    if (logs.first < logs.end)
        name.number = max(name.number, logs.end[-1].name.number);
    return ledger_open_file(&store->ledger, name, 0) || store_fail_for_memory(store);
}

static bool has_stand_in(const struct store *store)
{
    return store->ledger.oldest->length == 0;
}

static bool read_log(struct startup *startup)
{
    struct store *store = startup->store;
    if (store->state.phase == PHASE_NEW)
        return add_stand_in(startup) && binlog_replay(startup);

    startup->salvages =
        store->config.salvage && (startup->is_state_lost || !chain_is_whole(startup));
    if (startup->salvages)
        return add_stand_in(startup) && salvage_replay(startup);
    return chain_replay(startup) && (store->ledger.current || add_stand_in(startup));
}

static bool create_state(struct store *store)
{
    disk_close_file(store->disk, store->state_file);
    return store_check(store, state_create(store->disk, &store->state, &store->state_file),
                       "create", STATE_NAME);
}

/* What was read may have been in the kernel's memory only, or in one copy only. */
static bool secure_state(struct startup *startup)
{
    struct store *store = startup->store;
    if (startup->is_state_lost)
        return true;
    if (!startup->has_state)
        return create_state(store);
    return store_check(store, disk_sync(store->disk, store->state_file), "sync", STATE_NAME) &&
           keeper_save(store, store->state) &&
           store_check(store, disk_sync_directory(store->disk), "sync", "");
}

static bool adopt_spare(struct store *store, struct file_name name)
{
    struct reader reader = reader_open(store->disk, name, DISK_WRITE);
    uint64_t size = min(reader.size, store->space.size_limit);
    bool is_usable = size >= FILE_SIZE_MIN && disk_allocate(store->disk, reader.file, size) == 0;
    reader_close(&reader);

    struct file_name_text text = file_name_text(name);
    if (!is_usable)
        return store_check(store, disk_remove(store->disk, text.text), "remove", text.text);
    struct log_file *spare = log_file_new(store->engine->memory, name, size);
    if (spare)
        space_add_spare(store, spare);
    return spare || store_fail_for_memory(store);
}

static bool adopt_spares(struct startup *startup)
{
    struct entries spares = survey_entries(startup, FILE_SPARE);
    for (const struct entry *entry = spares.first; entry < spares.end; entry++) {
        if (!adopt_spare(startup->store, entry->name))
            return false;
    }
    return true;
}

static bool is_in_chain(const struct store *store, struct file_name name)
{
    const struct log_file *file = radix_find(&store->ledger.by_number, name.number);
    return file && file->length > 0 && file->name.salt == name.salt;
}

static bool is_beyond_break(const struct startup *startup, struct file_name name)
{
    struct store *store = startup->store;
    return store->state.phase != PHASE_NEW && !startup->salvages &&
           name.number >= store->state.oldest_file && chain_read_start(store, name, &(uint64_t){0});
}

/* Log files that are not in the chain become spares. */
static bool retire_strays(struct startup *startup)
{
    struct store *store = startup->store;
    struct entries logs = survey_entries(startup, FILE_LOG);

    for (const struct entry *entry = logs.first; entry < logs.end; entry++) {
        if (entry->name.kind != FILE_LOG || is_in_chain(store, entry->name))
            continue;
        struct file_name_text from = file_name_text(entry->name);
        if (is_beyond_break(startup, entry->name)) {
            log_line("dropped %s/%s, which had not been synced and comes after a break",
                     store->config.directory, from.text);
            startup->may_have_lost_ids = true;
        }
        struct file_name spare = {.kind = FILE_SPARE, .salt = store_draw_salt(store)};
        int error = disk_rename(store->disk, from.text, file_name_text(spare).text);
        if (!store_check(store, error, "rename", from.text) || !adopt_spare(store, spare))
            return false;
    }
    return store_check(store, disk_sync_directory(store->disk), "sync", "");
}

static bool finish_engine(struct startup *startup)
{
    struct store *store = startup->store;
    uint64_t next_id = max(startup->replay.next_id, store->state.next_id);
    if (startup->is_state_lost)
        next_id += ID_LEASE;
    else if (startup->may_have_lost_ids)
        next_id = max(next_id, store->state.id_limit);

    if (next_id >= RECORD_NUMBER_MAX / 2) {
        log_line("%s is damaged: it has an impossible job id", store->config.directory);
        return false;
    }
    return restore_finish(store->engine, next_id) || store_fail_for_memory(store);
}

/* Leaves the room for another try, or for going back to the old server. */
static bool discard_new_files(struct store *store)
{
    for (const struct log_file *file = store->ledger.oldest->next; file; file = file->next)
        disk_remove(store->disk, file_name_text(file->name).text);
    for (const struct log_file *spare = store->space.spares; spare; spare = spare->next)
        disk_remove(store->disk, file_name_text(spare->name).text);
    log_line("a new log needs about %" PRIu64 " MB",
             (store->ledger.live + store->ledger.debt + space_file_size(store)) / 1000000 + 1);
    return false;
}

static bool write_afresh(struct store *store)
{
    struct ledger *ledger = &store->ledger;
    if (!space_claim_new_file(store, CLAIM_DELETE, SMALL_BOUND))
        return store_check(store, ENOSPC, "write a new log in", "");
    supplier_fill(store, store->space.spares);
    if (!writer_begin_file(store, ledger->current->name.number + 1, SMALL_BOUND) ||
        !compaction_rewrite_all(store) || !writer_flush(store))
        return discard_new_files(store);
    log_file_free(ledger->memory, ledger_take_oldest(ledger));
    return true;
}

/* From here on, the log is what the ledger says. */
static bool commit(struct startup *startup)
{
    struct store *store = startup->store;
    struct entries binlogs = survey_entries(startup, FILE_BINLOG);
    struct state state = keeper_state(store);
    state.run = store->run = store_draw_salt(store);
    state.next_id = store->engine->next_id;
    state.phase = binlogs.first < binlogs.end ? PHASE_IMPORTED : PHASE_OPEN;
    state.binlogs = survey_binlogs(startup);

    store->state = state;
    if (!(startup->is_state_lost ? create_state(store) : keeper_save(store, state)))
        return false;
    if (state.phase == PHASE_IMPORTED) {
        state.phase = PHASE_OPEN;
        if (!binlog_set_aside(startup) || !keeper_save(store, state))
            return false;
    }
    syncer_write_note(store, &store->syncer.synced);
    return true;
}

static bool write_log(struct startup *startup)
{
    struct store *store = startup->store;
    if (!secure_state(startup) || !adopt_spares(startup) ||
        (!startup->salvages && !retire_strays(startup)) ||
        (!has_stand_in(store) && !chain_trim(startup)) || !finish_engine(startup) ||
        (has_stand_in(store) && !write_afresh(store)))
        return false;

    store->syncer.synced = store->state.synced;
    store->writer.written = ledger_end(&store->ledger);
    if (!syncer_flush(store))
        return false;
    if (!startup->salvages)
        return commit(startup);
    return salvage_set_aside(startup) && commit(startup) && retire_strays(startup);
}

bool recovery_run(struct store *store)
{
    struct startup startup = {
        .store = store,
        .replay = {.engine = store->engine, .ledger = &store->ledger},
    };
    bool recovered = survey_directory(&startup) && read_log(&startup) && write_log(&startup);
    free(startup.entries);
    return recovered;
}
