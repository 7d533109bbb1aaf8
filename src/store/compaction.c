#include "parts.h"

enum {
    /* Bytes rewritten for each that clients add. Compaction starts when dead records are 2/3 of the
     * live ones, so they are still fewer by the time that it has been through them all. */
    PACE = 6,
    /* A slice grows to keep pace, up to about a millisecond's worth. */
    SLICE_BYTES = 128 * 1024,
    SLICE_BYTES_MAX = 2 << 20,
    SLICE_STEPS = 2048,
    /* It waits for the disk sooner than clients do, unless they are outrunning it. */
    BACKLOG_LIMIT = 2 << 20,
    /* Dead bytes that are let be even when puts are being refused. */
    LEAST_ALLOWANCE = 1024,
};

static uint64_t tolerated(const struct ledger *ledger)
{
    return ledger->live + ledger->live / 3 * 2;
}

uint64_t compaction_headroom(const struct store *store)
{
    return saturating_sub(tolerated(&store->ledger), store->ledger.used);
}

static bool is_wanted(const struct store *store)
{
    bool is_pressed = store->space.is_full && store->space.is_refusing;
    uint64_t allowance = LEAST_ALLOWANCE + (is_pressed ? 0 : space_file_size(store));
    return store->ledger.used > tolerated(&store->ledger) + allowance;
}

static bool has_room(struct store *store, uint64_t bytes)
{
    return space_claim(store, CLAIM_COMPACTION, bytes) && writer_secure_memory(store);
}

static bool rewrite_job(struct store *store, struct job *job)
{
    uint64_t bytes = job_record_bound(job);
    if (!has_room(store, bytes)) {
        space_release_for(store, bytes);
        if (!has_room(store, bytes))
            return false;
    }
    uint64_t before = store->bytes_appended;
    ledger_remove_job(&store->ledger, job);
    journal_write_job(store, job);
    ledger_note_copy(&store->ledger, job, store->bytes_appended - before);
    return true;
}

static bool rewrite_tube(struct store *store, struct tube *tube)
{
    if (!has_room(store, SMALL_BOUND))
        return false;
    journal_write_tube(store, tube);
    return true;
}

static bool rewrite_key(struct store *store, struct key *key)
{
    if (!has_room(store, SMALL_BOUND))
        return false;
    journal_write_key(store, key, key_deadline(store->engine, key));
    ledger_add_key(&store->ledger, key);
    return true;
}

/* Takes at least one of `steps`. False if there is no room. */
static bool rewrite_one(struct store *store, int *steps)
{
    struct ledger *ledger = &store->ledger;
    struct log_file *file = ledger->first_live;
    bool rewritten;

    if (!list_is_empty(&file->tubes)) {
        rewritten = rewrite_tube(store, container_of(file->tubes.next, struct tube, slot.link));
    } else if (!list_is_empty(&file->keys)) {
        rewritten = rewrite_key(store, container_of(file->keys.next, struct key, slot.link));
    } else {
        struct job *job = ledger_find_job(file, store->engine, steps);
        if (!job)
            return true;
        rewritten = rewrite_job(store, job);
    }
    --*steps;
    store->journal.stats.records_migrated += rewritten;
    ledger_bury_files(ledger);
    return rewritten && !store->failed;
}

/* The rest of the file is given up, so the spares alone must have room to compact in. */
static bool leave_current_file(struct store *store)
{
    struct ledger *ledger = &store->ledger;
    if (!space_claim_new_file(store, CLAIM_OPTIONAL, SMALL_BOUND) ||
        !writer_begin_file(store, ledger->current->name.number + 1, SMALL_BOUND))
        return false;
    ledger_bury_files(ledger);
    return true;
}

/* False if there is no room. */
static bool run_slice(struct store *store, uint64_t bytes)
{
    const struct ledger *ledger = &store->ledger;
    uint64_t end = store->bytes_appended + bytes;

    for (int steps = SLICE_STEPS; steps > 0 && store->bytes_appended < end && is_wanted(store);) {
        if (!(ledger->first_live == ledger->current ? leave_current_file(store)
                                                    : rewrite_one(store, &steps)))
            return false;
    }
    return true;
}

void compaction_step(struct store *store)
{
    struct compaction *compaction = &store->compaction;
    uint64_t start = store->bytes_appended;
    uint64_t owed = compaction->owed + PACE * (start - compaction->seen);

    ledger_bury_files(&store->ledger);
    compaction->has_more = false;
    if (!is_wanted(store) || store->writer.retry_at > 0) {
        owed = 0;
    } else if (store->writer.backlog < BACKLOG_LIMIT + owed && !supplier_is_behind(store)) {
        uint64_t least = min(SLICE_BYTES, space_file_size(store) / 2);
        compaction->has_more = run_slice(store, min(max(owed, least), SLICE_BYTES_MAX));
        owed = compaction->has_more ? saturating_sub(owed, store->bytes_appended - start) : 0;
    }
    compaction->owed = owed;
    compaction->seen = store->bytes_appended;
}

bool compaction_rewrite_all(struct store *store)
{
    struct ledger *ledger = &store->ledger;
    uint64_t first_new = ledger->current->name.number;

    for (ledger_bury_files(ledger); ledger->first_live->name.number < first_new;) {
        if (!rewrite_one(store, &(int){SLICE_STEPS}))
            return writer_flush(store) && store_check(store, ENOSPC, "write a new log in", "");
        if (store->writer.backlog > BACKLOG_LIMIT && !writer_flush(store))
            return false;
    }
    store->compaction.seen = store->bytes_appended;
    return true;
}
