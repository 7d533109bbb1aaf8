#include "parts.h"

/* How long records that no reply waits for may stay unsynced, if all others are synced at once. */
#define IDLE_SYNC_DELAY SECOND

void syncer_note_write(struct store *store, nanos made)
{
    nanos interval = store->config.sync_interval;
    if (interval == NEVER)
        return;
    /* The rest of the interval is for the sync itself. */
    nanos delay = interval > 0 ? interval - interval / 4 : IDLE_SYNC_DELAY;
    store->syncer.due = earliest(store->syncer.due, made + delay);
}

bool syncer_is_due(const struct store *store)
{
    const struct ledger *ledger = &store->ledger;
    bool holds_up_removal = ledger->oldest != ledger->first_live &&
                            position_before(store->syncer.synced, ledger->oldest->dead_at);
    return store->syncer.due <= store->engine->now ||
           (store->syncer.due != NEVER && holds_up_removal);
}

void syncer_plan(struct store *store, struct position end)
{
    struct syncer *syncer = &store->syncer;
    const struct log_file *first = radix_find_from(&store->ledger.by_number, syncer->synced.file);
    syncer->task = (struct sync){
        .first = first,
        .end = end,
        .with_directory = end.file != syncer->synced.file,
    };
    syncer->due = NEVER;
}

/* Linux tells a new descriptor of a failure that none has been told of, so no file is kept open. */
static bool sync_file(struct disk *disk, const struct log_file *file, struct fault *fault)
{
    struct file_name_text name = file_name_text(file->name);
    int descriptor, error = disk_open_file(disk, name.text, DISK_WRITE, &descriptor);
    if (!error) {
        error = disk_sync(disk, descriptor);
        disk_close_file(disk, descriptor);
    }
    return !fault_set(fault, error, "sync", name.text);
}

static bool sync_all(struct disk *disk, struct sync *sync)
{
    for (const struct log_file *file = sync->first;; file = file->next) {
        if (!sync_file(disk, file, &sync->fault))
            return false;
        if (file->name.number == sync->end.file)
            break;
    }
    return !sync->with_directory || !fault_set(&sync->fault, disk_sync_directory(disk), "sync", "");
}

/* If the note cannot be written, the state that is saved next makes up for it. */
void syncer_write_note(const struct store *store, const struct position *reached)
{
    struct state_note note = {0};
    if (reached)
        note = (struct state_note){store->run, *reached, store->cache_id};
    state_write_note(store->disk, store->state_file, &note);
}

void syncer_run(void *data)
{
    struct store *store = data;
    struct sync *sync = &store->syncer.task;

    nanos started = clock_now();
    bool synced = sync_all(store->disk, sync);
    sync->duration = clock_now() - started;

    syncer_write_note(store, synced ? &sync->end : NULL);
}

void syncer_finish(struct store *store)
{
    struct syncer *syncer = &store->syncer;
    if (syncer->task.fault.error) {
        store_fail(store, &syncer->task.fault);
        return;
    }
    syncer->synced = syncer->task.end;
    histogram_add(&store->journal.stats.sync_time, syncer->task.duration);
}

void syncer_collect(struct store *store, bool wait)
{
    if (helper_collect(store->syncer.helper, wait))
        syncer_finish(store);
}

void syncer_start(struct store *store)
{
    if (store->config.sync_interval == 0 || helper_is_busy(store->syncer.helper) ||
        !syncer_is_due(store))
        return;
    syncer_plan(store, store->writer.written);
    helper_start(store->syncer.helper, syncer_run, store);
}

bool syncer_flush(struct store *store)
{
    syncer_plan(store, store->writer.written);
    struct sync *sync = &store->syncer.task;
    sync->with_directory = true;
    if (!sync_all(store->disk, sync)) {
        syncer_write_note(store, NULL);
        return store_fail(store, &sync->fault);
    }
    store->syncer.synced = sync->end;
    return true;
}
