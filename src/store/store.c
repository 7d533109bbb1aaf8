#include "parts.h"

#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>

/* Beyond these, clients are made to wait for the disk. */
enum { BACKLOG_LIMIT = 4 << 20, COMPACTION_LAG_LIMIT = 16 << 20 };

bool fault_set(struct fault *fault, int error, const char *action, const char *file)
{
    if (!error)
        return false;
    *fault = (struct fault){.error = error, .action = action};
    snprintf(fault->file.text, sizeof fault->file.text, "%s", file);
    return true;
}

bool store_fail(struct store *store, const struct fault *fault)
{
    if (!store->failed)
        log_line("cannot %s %s/%s: %s", fault->action, store->config.directory, fault->file.text,
                 strerror(fault->error));
    store->failed = true;
    return false;
}

bool store_check(struct store *store, int error, const char *action, const char *file)
{
    struct fault fault;
    return !fault_set(&fault, error, action, file) || store_fail(store, &fault);
}

bool store_fail_for_memory(struct store *store)
{
    return store_check(store, ENOMEM, "keep the log in", "");
}

uint64_t store_draw_salt(struct store *store)
{
    store->salts_drawn++;
    return table_hash((struct text){(const char *)&store->salts_drawn, sizeof store->salts_drawn},
                      store->engine->seed);
}

static void collect(struct store *store, bool wait)
{
    writer_collect(store, wait);
    syncer_collect(store, wait);
    keeper_collect(store, wait);
    supplier_collect(store, wait);
}

static void publish(struct store *store)
{
    struct journal *journal = &store->journal;
    journal->congested = store->writer.backlog > BACKLOG_LIMIT ||
                         store->compaction.owed > COMPACTION_LAG_LIMIT || supplier_is_behind(store);
    journal->stats.oldest_file = store->ledger.oldest->name.number;
    journal->stats.current_file = store->ledger.current->name.number;
}

static void store_free(struct store *store)
{
    helper_free(store->writer.helper);
    helper_free(store->syncer.helper);
    helper_free(store->keeper.helper);
    helper_free(store->supplier.helper);
    writer_free(store);
    ledger_free(&store->ledger);
    for (struct log_file *spare; (spare = space_take_spare(store, 0));)
        log_file_free(store->engine->memory, spare);
    disk_close_file(store->disk, store->state_file);
    disk_close(store->disk);
    free(store);
}

static bool start_helpers(struct store *store)
{
    struct helper **helpers[] = {&store->writer.helper, &store->syncer.helper,
                                 &store->keeper.helper, &store->supplier.helper};
    for (size_t i = 0; i < sizeof helpers / sizeof *helpers; i++) {
        if (!(*helpers[i] = helper_new(store->config.wake, store->config.context))) {
            log_line("cannot start a thread for the log");
            return false;
        }
    }
    return true;
}

struct store *store_open(struct engine *engine, const struct store_config *config,
                         nanos wall_offset)
{
    struct store *store = malloc(sizeof *store);
    struct disk *disk = store ? disk_open(config->directory) : NULL;
    if (!disk) {
        if (!store)
            log_line("out of memory");
        free(store);
        return NULL;
    }
    *store = (struct store){
        .engine = engine,
        .config = *config,
        .disk = disk,
        .wall_offset = wall_offset,

        .state_file = -1,
        .ledger.memory = engine->memory,
        .space.size_limit = disk_size_limit(disk),
        .syncer.due = NEVER,
    };
    journal_init(&store->journal);
    writer_init(&store->writer);

    /* A log that holds more than the limit still loads. */
    size_t limit = engine->memory->limit;
    engine->memory->limit = SIZE_MAX;
    bool recovered = start_helpers(store) && recovery_run(store);
    engine->memory->limit = limit;
    if (!recovered) {
        store_free(store);
        return NULL;
    }

    store->journal.committed_id = engine->next_id - 1;
    store->compaction.has_more = true;
    publish(store);
    engine->journal = &store->journal;
    return store;
}

bool store_turn(struct store *store, nanos wall_offset)
{
    store->wall_offset = wall_offset;
    collect(store, false);
    if (!store->failed)
        compaction_step(store);
    if (store->failed)
        return false;

    writer_start(store); /* first, so that a supplier that stays behind cannot starve it */
    supplier_start(store);
    syncer_start(store);
    keeper_start(store);
    publish(store);
    store->space.limit_is_fresh = false;
    return true;
}

nanos store_next_turn(const struct store *store)
{
    if (store->compaction.has_more || store->writer.is_gathering)
        return 0;

    /* A helper that is busy wakes the loop by itself. */
    nanos next = earliest(keeper_next_turn(store), supplier_next_turn(store));
    bool can_write = !writer_is_held(store);
    bool can_sync = store->config.sync_interval > 0 ? !helper_is_busy(store->syncer.helper)
                                                    : can_write && store->writer.retry_at == 0;
    if (can_write && store->writer.retry_at > 0)
        next = earliest(next, store->writer.retry_at);
    return can_sync ? earliest(next, store->syncer.due) : next;
}

bool store_close(struct store *store)
{
    store->engine->journal = NULL;
    collect(store, true);

    bool closed = writer_flush(store) && syncer_flush(store);
    if (closed) {
        struct state state = keeper_state(store);
        state.synced = store->syncer.synced;
        state.id_limit = state.next_id = store->engine->next_id;
        closed = keeper_save(store, state);
    }
    store_free(store);
    return closed;
}
