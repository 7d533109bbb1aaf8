#include "parts.h"

#include "base/log.h"

enum {
    CHUNK_ROOM = 127 * 1024,
    IDLE_CHUNKS = 8,
    /* Reservations and timeouts go on while the disk hangs, so they need a limit of their own. */
    MOST_CHUNKS = 2048,
    /* A record this large leaves its body where it is, for the helper to write from there. */
    BORROW_FROM = 8 * 1024,
    LOANS_PER_CHUNK = 64,
};

#define GATHER_TIME (500 * MICROSECOND)
#define RETRY_INTERVAL (100 * MILLISECOND)

/* A pinned job whose body belongs after the first `at` bytes of a chunk. */
struct loan {
    size_t at;
    struct job *job;
    struct text body;
};

/* Records that go to one stretch of one file. The helper fills in their checksums. */
struct chunk {
    struct list link;
    struct buffer bytes;
    struct file_name name;
    uint64_t offset;
    struct file_name spare;   /* at offset 0: the name that the file still has */
    uint64_t previous_length; /* at offset 0: see struct writer */
    bool is_written;
    uint64_t weight; /* its part of the backlog */
    int loan_count;
    struct loan loans[LOANS_PER_CHUNK];
};

static struct chunk *chunk_of(struct list *link)
{
    return container_of(link, struct chunk, link);
}

void writer_init(struct writer *writer)
{
    list_init(&writer->queued);
    list_init(&writer->idle);
    list_init(&writer->task.chunks);
    writer->task.file = -1;
}

static void chunk_free(struct store *store, struct chunk *chunk)
{
    buffer_free(&chunk->bytes);
    memory_free(store->engine->memory, chunk, sizeof *chunk);
}

static void release_chunk(struct store *store, struct chunk *chunk)
{
    struct writer *writer = &store->writer;
    for (int i = 0; i < chunk->loan_count; i++)
        job_unpin(store->engine, chunk->loans[i].job);
    writer->backlog -= chunk->weight;
    writer->busy_count--;
    list_remove(&chunk->link);
    if (writer->idle_count == IDLE_CHUNKS) {
        chunk_free(store, chunk);
        return;
    }
    list_insert_after(&writer->idle, &chunk->link);
    writer->idle_count++;
}

void writer_free(struct store *store)
{
    struct writer *writer = &store->writer;
    list_append_all(&writer->queued, &writer->task.chunks);
    while (!list_is_empty(&writer->queued))
        release_chunk(store, chunk_of(writer->queued.next));
    for (struct list *link; (link = list_pop(&writer->idle));)
        chunk_free(store, chunk_of(link));
    disk_close_file(store->disk, writer->task.file);
}

static bool ensure_idle_chunk(struct store *store)
{
    struct writer *writer = &store->writer;
    if (writer->idle_count > 0)
        return true;

    struct chunk *chunk = memory_alloc(store->engine->memory, sizeof *chunk);
    if (!chunk)
        return false;
    chunk->bytes = buffer_new(store->engine->memory);
    if (!buffer_reserve(&chunk->bytes, CHUNK_ROOM)) {
        chunk_free(store, chunk);
        return false;
    }
    list_append(&writer->idle, &chunk->link);
    writer->idle_count++;
    return true;
}

bool writer_secure_memory(struct store *store)
{
    return store->writer.idle_count > 0 ||
           (store->writer.busy_count < MOST_CHUNKS && ensure_idle_chunk(store));
}

static bool begin_chunk(struct store *store)
{
    struct writer *writer = &store->writer;
    if (!ensure_idle_chunk(store))
        return store_fail_for_memory(store);

    struct chunk *chunk = writer->filling = chunk_of(writer->idle.next);
    list_remove(&chunk->link);
    writer->idle_count--;
    writer->busy_count++;
    chunk->bytes.end = 0;
    chunk->name = store->ledger.current->name;
    chunk->offset = store->ledger.current->length;
    chunk->spare = writer->spare;
    chunk->previous_length = writer->previous_length;
    chunk->is_written = false;
    chunk->loan_count = 0;
    writer->backlog += chunk->weight = CHUNK_ROOM;
    list_append(&writer->queued, &chunk->link);
    return true;
}

static char *place_for(struct store *store, uint64_t bound)
{
    const struct chunk *chunk = store->writer.filling;
    bool fits = chunk && chunk->loan_count < LOANS_PER_CHUNK &&
                chunk->bytes.end + min(bound, BORROW_FROM) <= CHUNK_ROOM;
    if (store->failed || (!fits && !begin_chunk(store)))
        return NULL;
    chunk = store->writer.filling;
    return chunk->bytes.data + chunk->bytes.end + FRAME_HEADER;
}

bool writer_begin_file(struct store *store, uint64_t number, uint64_t bytes)
{
    struct writer *writer = &store->writer;
    struct log_file *previous = store->ledger.current, *file = space_take_spare(store, bytes);
    if (!file)
        return false;

    writer->spare = file->name;
    file->name = (struct file_name){FILE_LOG, number, store_draw_salt(store)};
    if (!ledger_add_file(&store->ledger, file)) {
        log_file_free(store->engine->memory, file);
        return store_fail_for_memory(store);
    }

    /* A large record can leave much of a file unused. */
    writer->previous_length = 0;
    if (previous && previous->length < previous->size - previous->size / 4)
        writer->previous_length = previous->size = previous->length;

    writer->filling = NULL;
    char *to = place_for(store, FRAME_HEADER + RECORD_START_MAX);
    if (to)
        writer_commit(
            store, record_write_start(to, store->engine->next_id, previous ? previous->length : 0),
            NULL);
    return to;
}

char *writer_reserve(struct store *store, uint64_t bound)
{
    const struct log_file *current = store->ledger.current;
    if (current->length + bound > current->size)
        writer_begin_file(store, current->name.number + 1, bound);
    return place_for(store, bound);
}

void writer_commit(struct store *store, char *end, struct job *job)
{
    struct chunk *chunk = store->writer.filling;
    char *header = chunk->bytes.data + chunk->bytes.end;
    uint64_t size = (uint64_t)(end - header) + (job ? job->size : 0);

    if (job && size <= BORROW_FROM) {
        end = mempcpy(end, job->body, job->size);
    } else if (job) {
        if (!job_pin(store->engine, job)) {
            store_fail_for_memory(store);
            return;
        }
        chunk->loans[chunk->loan_count++] =
            (struct loan){(size_t)(end - chunk->bytes.data), job, job_body(job)};
        chunk->weight += job->size;
        store->writer.backlog += job->size;
    }
    put_u32(header, (uint32_t)(size - FRAME_HEADER));
    buffer_commit(&chunk->bytes, end);
    ledger_extend(&store->ledger, size);
    store->bytes_appended += size;
    store->journal.stats.records_written += chunk->offset > 0 || header > chunk->bytes.data;
}

static void seal(struct chunk *chunk)
{
    const struct loan *loan = chunk->loans, *loans_end = loan + chunk->loan_count;
    uint64_t offset = chunk->offset;

    for (size_t at = 0; at < chunk->bytes.end;) {
        char *header = chunk->bytes.data + at;
        size_t size = FRAME_HEADER + frame_length(header);
        struct text rest = loan < loans_end && loan->at <= at + size ? loan++->body : text_of("");
        frame_seal(header, rest, chunk->name.salt, offset);
        offset += size;
        at += size - rest.length;
    }
}

static int write_chunk(struct disk *disk, int file, struct chunk *chunk)
{
    struct iovec pieces[2 * LOANS_PER_CHUNK + 1], *piece = pieces;
    size_t at = 0;

    seal(chunk);
    for (const struct loan *loan = chunk->loans; loan < chunk->loans + chunk->loan_count; loan++) {
        *piece++ = (struct iovec){chunk->bytes.data + at, loan->at - at};
        *piece++ = (struct iovec){(void *)loan->body.data, loan->body.length};
        at = loan->at;
    }
    *piece++ = (struct iovec){chunk->bytes.data + at, chunk->bytes.end - at};
    return disk_write(disk, file, pieces, (int)(piece - pieces), chunk->offset);
}

static int switch_file(struct disk *disk, struct writer *writer, const struct chunk *chunk)
{
    bool is_new = chunk->offset == 0;
    struct file_name_text name = file_name_text(is_new ? chunk->spare : chunk->name);
    int file, error = disk_open_file(disk, name.text, DISK_WRITE, &file);
    if (is_new && error == ENOENT) /* somebody has tidied the spare away */
        error = disk_open_file(disk, name.text, DISK_CREATE, &file);
    if (error)
        return error;
    if (is_new && (error = disk_rename(disk, name.text, file_name_text(chunk->name).text))) {
        disk_close_file(disk, file);
        return error;
    }

    /* If this fails, it only wastes space. */
    if (is_new && chunk->previous_length > 0 && writer->task.file >= 0)
        disk_truncate(disk, writer->task.file, chunk->previous_length);
    disk_close_file(disk, writer->task.file);
    writer->task.file = file;
    writer->task.file_name = chunk->name;
    return 0;
}

static void run(void *data)
{
    struct store *store = data;
    struct writer *writer = &store->writer;

    list_for_each (link, &writer->task.chunks) {
        struct chunk *chunk = chunk_of(link);
        int error = 0;
        if (writer->task.file < 0 || writer->task.file_name.number != chunk->name.number)
            error = switch_file(store->disk, writer, chunk);
        if (error || (error = write_chunk(store->disk, writer->task.file, chunk))) {
            fault_set(&writer->task.fault, error, "write to", file_name_text(chunk->name).text);
            return;
        }
        chunk->is_written = true;
    }
    if (writer->task.syncs)
        syncer_run(store);
    else if (store->config.sync_interval == NEVER)
        syncer_write_note(store, &writer->task.end);
}

static void plan(struct store *store, bool syncs)
{
    struct writer *writer = &store->writer;
    list_append_all(&writer->task.chunks, &writer->queued);
    writer->filling = NULL;
    writer->task.end = ledger_end(&store->ledger);
    writer->task.appended = store->journal.appended;
    writer->task.next_id = store->engine->next_id;
    writer->task.started = store->engine->now;
    writer->task.fault.error = 0;
    writer->task.syncs = syncs;
    if (syncs)
        syncer_plan(store, writer->task.end);
}

/* A write that found no room has put nothing at risk: it is made again until there is some. */
static void stall(struct store *store)
{
    const struct fault *fault = &store->writer.task.fault;
    if (store->writer.retry_at == 0)
        log_line("cannot write to %s/%s: %s; changes wait until that works",
                 store->config.directory, fault->file.text, strerror(fault->error));
    store->writer.retry_at = store->engine->now + RETRY_INTERVAL;
}

static void finish(struct store *store, bool may_stall)
{
    struct writer *writer = &store->writer;
    struct list *chunks = &writer->task.chunks;
    while (!list_is_empty(chunks) && chunk_of(chunks->next)->is_written)
        release_chunk(store, chunk_of(chunks->next));

    if (writer->task.fault.error) {
        if (may_stall && disk_lacks_room(writer->task.fault.error))
            stall(store);
        else
            store_fail(store, &writer->task.fault);
        return;
    }

    writer->retry_at = 0;
    writer->written = writer->task.end;
    if (writer->task.syncs)
        syncer_finish(store);
    else
        syncer_note_write(store, writer->task.started);
    if (!store->failed) {
        store->journal.committed = writer->task.appended;
        store->journal.committed_id = writer->task.next_id - 1;
    }
}

void writer_collect(struct store *store, bool wait)
{
    if (helper_collect(store->writer.helper, wait))
        finish(store, true);
}

/* Under -f MS, writes can outrun the syncs that let dead files go, and would then fill the disk. */
static bool outruns_syncs(const struct store *store)
{
    const struct ledger *ledger = &store->ledger;
    uint64_t first = max(ledger->oldest->name.number, store->syncer.synced.file);
    uint64_t unsynced_files = saturating_sub(ledger->current->name.number, first);
    return helper_is_busy(store->syncer.helper) && ledger->oldest != ledger->first_live &&
           unsynced_files > 2 + ledger->live / 8 / space_file_size(store);
}

bool writer_is_held(const struct store *store)
{
    return helper_is_busy(store->writer.helper) || supplier_is_behind(store) ||
           outruns_syncs(store) || store->engine->next_id > store->state.id_limit;
}

/* A sync costs as much processor time as a dozen commands, so it waits while more keep coming. */
static bool is_gathering(struct store *store)
{
    struct writer *writer = &store->writer;
    uint64_t appended = store->journal.appended, seen = writer->appended_last_turn;
    writer->appended_last_turn = appended;
    if (seen == writer->task.appended)
        writer->gathers_until = store->engine->now + GATHER_TIME;
    return store->config.sync_interval == 0 && appended > seen &&
           store->engine->now < writer->gathers_until;
}

void writer_start(struct store *store)
{
    struct writer *writer = &store->writer;
    writer->is_gathering = is_gathering(store);
    if (writer->is_gathering || writer_is_held(store) || writer->retry_at > store->engine->now)
        return;

    /* When replies wait for the sync, one helper does both, which saves two hand-overs. */
    bool syncs =
        store->config.sync_interval == 0 && (store->journal.appended > store->journal.committed ||
                                             syncer_is_due(store) || writer->retry_at > 0);
    if (syncs || !list_is_empty(&writer->queued) || !list_is_empty(&writer->task.chunks)) {
        plan(store, syncs);
        helper_start(writer->helper, run, store);
    }
}

bool writer_flush(struct store *store)
{
    if (store->failed)
        return false;
    plan(store, false);
    run(store);
    finish(store, false);
    return !store->failed;
}
