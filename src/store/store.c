#include "store.h"

#include "base/log.h"
#include "room.h"

#include <stdlib.h>

/* Beyond these, clients are made to wait for the log. */
enum { LOG_BACKLOG_LIMIT = 4 << 20, COMPACTION_DEBT_LIMIT = 16 << 20 };

static bool fail_for_memory(void)
{
    log_line("out of memory");
    return false;
}

static void update_log(struct store *store)
{
    store->log->now = store->engine->now;
    store->log->next_id = store->engine->next_id;
}

static void update_journal(struct store *store)
{
    struct journal *journal = &store->recorder.journal;
    const struct log *log = store->log;

    journal->appended = max(journal->appended, log->awaited);
    journal->committed = min(log->committed, journal->appended);
    journal->committed_id = log->committed_id;
    journal->congested = log->backlog > LOG_BACKLOG_LIMIT || log->is_short ||
                         store->compaction.debt > COMPACTION_DEBT_LIMIT;
    journal->stats.oldest_file = log->oldest_segment;
    journal->stats.current_file = log->end.segment;
    journal->stats.records_written = store->appender.records;
    journal->stats.records_migrated = store->compaction.copies;
}

struct store *store_load(struct engine *engine, struct log *log)
{
    struct store *store = malloc(sizeof *store);
    if (!store) {
        fail_for_memory();
        log->methods->close(log);
        return NULL;
    }
    *store = (struct store){
        .engine = engine,
        .log = log,
        .usage.memory = engine->memory,
        .appender = {engine, log, &store->usage, .pins = buffer_new(engine->memory)},
        .compaction.appender = &store->appender,
    };
    recorder_init(&store->recorder, &store->appender);
    store->recorder.journal.keeps_reservations = log->is_shared;
    store->recorder.journal.holds_all_replies = log->is_shared;
    recovery_init(&store->recovery, &store->recorder);
    log->sync_time = &store->recorder.journal.stats.sync_time;
    update_log(store);

    restore_begin(engine);
    engine->journal = &store->recorder.journal;
    if (!log->methods->load(log, &store->recovery.consumer)) {
        store_close(store);
        return NULL;
    }
    return store;
}

bool store_activate(struct store *store)
{
    struct log *log = store->log;
    update_log(store);
    if (!log->methods->acquire(log))
        return false;
    if (max(log->first_free_id, store->engine->next_id) >= RECORD_NUMBER_MAX / 2) {
        log_line("the log is damaged: it has an impossible job id");
        return false;
    }
    if (!appender_follow_log(&store->appender) ||
        !restore_finish(store->engine, log->first_free_id))
        return fail_for_memory();

    appender_end_batch(&store->appender);
    update_log(store);
    if ((log->is_draft && !compaction_copy_all(&store->compaction)) || !log->methods->activate(log))
        return false;

    /* A start with a smaller -s shortens the log's files. Claim the room for deletions again,
     * before another program takes what that has freed. */
    room_claim(&store->usage, log, CLAIM_COPY, 0);
    store->compaction.last_end = log->end.bytes;
    store->compaction.has_more = true;
    update_journal(store);
    return true;
}

static void compact(struct store *store)
{
    struct log *log = store->log;
    appender_follow_log(&store->appender);
    compaction_step(&store->compaction, log->is_full || store->recorder.is_refusing);
    log->reserve = room_needed(&store->usage, log, CLAIM_PUT, 0);
    log->upcoming =
        room_needed(&store->usage, log, CLAIM_PUT, store->recorder.journal.arriving) - log->reserve;
    log->expected = compaction_headroom(&store->compaction);
}

bool store_turn(struct store *store)
{
    struct log *log = store->log;
    bool is_active = !store->engine->is_passive;

    if (is_active)
        appender_end_batch(&store->appender);
    update_log(store);
    if (!log->methods->collect(log))
        return false;
    appender_unpin(&store->appender, log->committed);

    if (is_active) {
        compact(store);
    } else {
        usage_drop_empty(&store->usage);
        engine_tick(store->engine); /* a standby serves another engine, and ticks only that */
    }
    if (!log->methods->submit(log))
        return false;
    update_journal(store);
    return true;
}

nanos store_next_turn(const struct store *store)
{
    nanos next = store->compaction.has_more ? 0 : store->log->methods->next_turn(store->log);
    return store->engine->is_passive ? earliest(next, engine_next_tick(store->engine)) : next;
}

bool store_close(struct store *store)
{
    struct log *log = store->log;
    store->engine->journal = NULL;
    log->methods->end_batch(log);
    update_log(store);
    bool is_closed = log->methods->close(log);

    appender_unpin(&store->appender, UINT64_MAX);
    buffer_free(&store->appender.pins);
    usage_free(&store->usage);
    free(store);
    return is_closed;
}
