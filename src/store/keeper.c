#include "parts.h"

enum { RETIRED_PER_TASK = 256 };

/* How long the saved state may lag behind the log. */
#define INTERVAL SECOND

static bool never_syncs(const struct store *store)
{
    return store->config.sync_interval == NEVER;
}

struct state keeper_state(const struct store *store)
{
    struct state state = store->state;
    state.oldest_file = store->ledger.oldest->name.number;
    state.synced = never_syncs(store) ? (struct position){0} : store->syncer.synced;
    state.id_limit = store->engine->next_id + ID_LEASE;
    return state;
}

bool keeper_save(struct store *store, struct state state)
{
    store->state = state;
    store->keeper.saved_at = store->engine->now;
    return store_check(store, state_save(store->disk, store->state_file, &state), "save",
                       STATE_NAME);
}

static bool retire(struct disk *disk, struct log_file *file, const struct file_name *new_name,
                   struct fault *fault)
{
    struct file_name_text name = file_name_text(file->name);
    if (new_name && disk_rename(disk, name.text, file_name_text(*new_name).text) == 0) {
        file->name = *new_name;
        return true;
    }
    int error = disk_remove(disk, name.text);
    return !fault_set(fault, error == ENOENT ? 0 : error, "remove", name.text);
}

/* The state goes first: a file may only go once the state no longer counts on it. */
static void run(void *data)
{
    struct store *store = data;
    struct disk *disk = store->disk;
    struct chore *chore = &store->keeper.task;

    if (chore->saves && fault_set(&chore->fault, state_save(disk, store->state_file, &chore->state),
                                  "save", STATE_NAME))
        return;

    struct file_name name = chore->new_name;
    for (struct log_file *file = chore->retired; file; file = file->next, name.salt++) {
        if (!retire(disk, file, file->size > 0 ? &name : NULL, &chore->fault))
            return;
    }
}

static bool can_retire(const struct store *store)
{
    const struct ledger *ledger = &store->ledger;
    struct position safe = never_syncs(store) ? store->writer.written : store->syncer.synced;
    return ledger->oldest != ledger->first_live && !position_before(safe, ledger->oldest->dead_at);
}

/* Without syncs, new records could reach the disk before the new name does. */
static bool is_worth_reusing(const struct store *store, const struct log_file *file)
{
    return !never_syncs(store) && file->size >= FILE_SIZE_MIN &&
           (file->size == space_file_size(store) || store->space.is_full);
}

static void plan_retirement(struct store *store, struct chore *chore)
{
    /* Room that dead records will take before the next compaction is kept, not made again. */
    int64_t surplus = space_surplus(store) - (int64_t)compaction_headroom(store);
    int64_t file_size = (int64_t)space_file_size(store);
    struct log_file **last = &chore->retired;

    for (int i = 0; i < RETIRED_PER_TASK && can_retire(store); i++, last = &(*last)->next) {
        struct log_file *file = *last = ledger_take_oldest(&store->ledger);
        if (surplus >= file_size || !is_worth_reusing(store, file))
            file->size = 0;
        surplus += (int64_t)file->size;
        chore->saves = !never_syncs(store);
    }
    for (int i = 0; i < RETIRED_PER_TASK && surplus > 2 * file_size; i++, last = &(*last)->next) {
        if (!store->space.spares || (int64_t)store->space.spares->size > surplus)
            break;
        struct log_file *spare = *last = space_take_spare(store, 0);
        surplus -= (int64_t)spare->size;
        spare->size = 0;
    }
    if (chore->retired)
        chore->new_name = (struct file_name){.kind = FILE_SPARE, .salt = store_draw_salt(store)};
}

static nanos save_due(const struct store *store)
{
    if (store->engine->next_id + ID_LEASE / 2 > store->state.id_limit)
        return 0;
    bool lags = !never_syncs(store) && position_before(store->state.synced, store->syncer.synced);
    return lags ? store->keeper.saved_at + INTERVAL : NEVER;
}

nanos keeper_next_turn(const struct store *store)
{
    return helper_is_busy(store->keeper.helper) ? NEVER : save_due(store);
}

void keeper_start(struct store *store)
{
    struct chore *chore = &store->keeper.task;
    nanos now = store->engine->now;
    if (helper_is_busy(store->keeper.helper))
        return;

    *chore = (struct chore){0};
    plan_retirement(store, chore);
    if (chore->saves || save_due(store) <= now) {
        chore->saves = true;
        chore->state = keeper_state(store);
        store->keeper.saved_at = now;
    }
    if (chore->saves || chore->retired)
        helper_start(store->keeper.helper, run, store);
}

void keeper_collect(struct store *store, bool wait)
{
    struct chore *chore = &store->keeper.task;
    if (!helper_collect(store->keeper.helper, wait))
        return;

    if (chore->fault.error)
        store_fail(store, &chore->fault);
    else if (chore->saves)
        store->state = chore->state;

    for (struct log_file *file = chore->retired, *next; file; file = next) {
        next = file->next;
        if (file->name.kind == FILE_SPARE && file->size > 0) {
            space_add_spare(store, file);
        } else {
            log_file_free(store->engine->memory, file);
            store->space.failed_at = 0; /* there may be room now */
        }
    }
}
