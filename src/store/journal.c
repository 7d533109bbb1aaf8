#include "parts.h"

static struct store *store_of(struct journal *journal)
{
    return container_of(journal, struct store, journal);
}

void journal_write_job(struct store *store, struct job *job)
{
    char *to = writer_reserve(store, job_record_bound(job));
    if (to)
        writer_commit(store, record_write_job(to, job, store->wall_offset), job);
    ledger_add_job(&store->ledger, job);
}

void journal_write_tube(struct store *store, struct tube *tube)
{
    char *to = writer_reserve(store, SMALL_BOUND);
    if (to)
        writer_commit(store, record_write_tube(to, tube, store->wall_offset), NULL);
    ledger_add_tube(&store->ledger, tube);
}

void journal_write_key(struct store *store, struct key *key, nanos deadline)
{
    char *to = writer_reserve(store, SMALL_BOUND);
    if (to)
        writer_commit(store,
                      record_write_key(to, key, store->engine->now, deadline, store->wall_offset),
                      NULL);
}

static bool has_room(struct journal *journal, const struct job *job)
{
    struct store *store = store_of(journal);
    if (store->writer.retry_at > 0 || !writer_secure_memory(store))
        return false;
    if (!job)
        return space_claim(store, CLAIM_REQUEST, SMALL_BOUND);
    store->space.is_refusing = !space_claim(store, CLAIM_PUT, job_record_bound(job));
    return !store->space.is_refusing;
}

/* What happens by itself can happen without end, so on a full disk it goes unrecorded. After
 * has_room has agreed to a change, this always does. */
static bool can_record(struct store *store)
{
    return space_claim(store, CLAIM_OPTIONAL, SMALL_BOUND) && writer_secure_memory(store);
}

static void job_added(struct journal *journal, struct job *job)
{
    journal_write_job(store_of(journal), job);
    journal->appended++;
}

static bool write_status(struct store *store, const struct job *job, bool with_tube)
{
    char *to = can_record(store) ? writer_reserve(store, FRAME_HEADER + RECORD_STATUS_MAX) : NULL;
    if (!to)
        return false;
    writer_commit(store, record_write_status(to, job, with_tube, store->wall_offset), NULL);
    /* Nothing waits for a reservation, so by itself it causes no sync. */
    store->journal.appended += job->state != JOB_RESERVED;
    return true;
}

static void job_changed(struct journal *journal, struct job *job)
{
    struct store *store = store_of(journal);
    write_status(store, job, store->names_tubes);
}

static void job_moved(struct journal *journal, struct job *job, const struct tube *from)
{
    struct store *store = store_of(journal);
    ledger_move_job(&store->ledger, job, from->name_length);
    if (!write_status(store, job, true))
        store->names_tubes = true;
}

static void job_removed(struct journal *journal, struct job *job)
{
    struct store *store = store_of(journal);
    struct key *key = job_key(job);

    ledger_remove_job(&store->ledger, job);
    space_claim(store, CLAIM_DELETE, job_debt(job)); /* failing that, the file is made longer */
    if (key && key->memory_span > 0) {
        journal_write_key(store, key, store->engine->now + key->memory_span);
    } else {
        char *to = writer_reserve(store, FRAME_HEADER + RECORD_DELETE_MAX);
        if (to)
            writer_commit(store, record_write_delete(to, job->id), NULL);
    }
    journal->appended++;
}

static void tube_changed(struct journal *journal, struct tube *tube)
{
    struct store *store = store_of(journal);
    if (can_record(store)) {
        journal_write_tube(store, tube);
        journal->appended++;
    }
    if (tube->paused_until == 0 && !policy_is_set(tube))
        ledger_remove_tube(&store->ledger, tube);
}

/* job_removed has just written its record. */
static void key_remembered(struct journal *journal, struct key *key)
{
    ledger_add_key(&store_of(journal)->ledger, key);
}

static void key_forgotten(struct journal *journal, struct key *key)
{
    ledger_remove_key(&store_of(journal)->ledger, key);
}

void journal_init(struct journal *journal)
{
    *journal = (struct journal){
        .has_room = has_room,
        .job_added = job_added,
        .job_changed = job_changed,
        .job_moved = job_moved,
        .job_removed = job_removed,
        .tube_changed = tube_changed,
        .key_remembered = key_remembered,
        .key_forgotten = key_forgotten,
    };
}
