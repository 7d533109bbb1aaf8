/* The log in files: this file joins the parts, and gives the store its view of them.
 *
 *   queue       holds what has been appended, as frames
 *   commit      has that written and synced, by `writer` and `syncer` on two I/O threads,
 *               at the times that `pacer` chooses
 *   spares      keeps room allocated, on a third
 *   checkpoint  saves the `manifest` and retires dead `segments`, on a fourth
 *   startup     reads the directory, through `scan`, `chain` and `read_ahead` or else
 *               `salvage`, and `replay`
 *
 * The loop's thread owns all of it. An I/O thread gets a request, and touches nothing else. */
#include "wal/wal.h"

#include "base/log.h"
#include "checkpoint.h"
#include "commit.h"
#include "startup.h"

#include <stdlib.h>

/* A smaller change between the wall clock and the engine's may be only a delay in reading them. */
#define CLOCK_STEP (500 * MILLISECOND)
/* The loop polls for a disk that usually syncs in less. */
#define POLL_TIME (400 * MICROSECOND)

enum stage { LOADING, DRAFTING, ACTIVATING, ACTIVE };

struct wal {
    struct log log;
    struct wal_config config;
    enum stage stage;
    nanos clock_skew;          /* see struct manifest */
    bool has_checked_limit;    /* on the size of files, in this turn */
    uint64_t checked_upcoming; /* the log's `upcoming`, when `upcoming_fits` was set */
    bool upcoming_fits;        /* on the disk */

    struct directory directory;
    struct segments segments;
    struct queue queue;
    struct committer committer;
    struct spares spares;
    struct checkpointer checkpointer;
    struct startup startup;
};

static struct wal *wal_of(const struct log *log)
{
    return container_of(log, struct wal, log);
}

/* Room */

static void publish_end(struct wal *wal)
{
    wal->log.end = segments_log_end(&wal->segments);
    wal->log.room = segment_room(wal->segments.current) + wal->spares.room;
    wal->log.backlog = wal->queue.backlog;
}

/* A job that is too large for the disk gets no room ahead: it would only fill the disk. */
static void check_upcoming(struct wal *wal)
{
    const struct log *log = &wal->log;
    if (log->upcoming > wal->checked_upcoming)
        wal->upcoming_fits = saturating_sub(log->reserve + log->upcoming, log->room) <
                             disk_free_bytes(wal->directory.disk);
    wal->checked_upcoming = log->upcoming;
}

/* With less than this, a put would have to allocate on the loop. */
static uint64_t needed_room(const struct wal *wal)
{
    return wal->log.reserve + (wal->upcoming_fits ? wal->log.upcoming : 0);
}

/* What the preallocator aims for. */
static uint64_t wanted_room(const struct wal *wal)
{
    return needed_room(wal) + wal->spares.usual_size;
}

/* How much more room is worth keeping, by reusing dead segments. Negative if there is too much. */
static int64_t shortfall(const struct wal *wal)
{
    return (int64_t)(wanted_room(wal) + wal->log.expected + wal->spares.usual_size - wal->log.room);
}

/* Whether the loop would soon have to allocate by itself, if clients went on. */
static bool is_short(const struct wal *wal)
{
    return io_thread_is_busy(wal->spares.thread) && !wal->spares.is_full &&
           wal->log.room < wal->log.reserve + wal->spares.usual_size / 2;
}

static bool is_stalled(const struct wal *wal)
{
    return wal->committer.stall.retry_at > 0 || wal->checkpointer.stall.retry_at > 0;
}

static void publish(struct wal *wal)
{
    struct log *log = &wal->log;
    publish_end(wal);
    log->oldest_segment = wal->segments.oldest->name.number;
    log->segment_size = wal->spares.usual_size;
    log->committed = wal->committer.committed.bytes;
    log->committed_id = wal->committer.committed.next_id - 1;
    log->is_full = wal->spares.is_full;
    log->is_short = is_short(wal);
    log->is_stalled = is_stalled(wal);
}

/* Allocating is the preallocator's job. This is for when that has fallen behind, or a job is larger
 * than it has allowed for: the answer is needed before the job is taken. */
static bool have_room(struct wal *wal, uint64_t room, uint64_t wanted)
{
    if (room >= wanted)
        return true;
    bool has_room =
        !is_stalled(wal) && spares_allocate_now(&wal->spares, wanted - room, false, wal->log.now);
    publish(wal);
    return has_room;
}

static bool make_room(struct log *log, uint64_t bytes)
{
    struct wal *wal = wal_of(log);
    if (!wal->has_checked_limit) {
        wal->has_checked_limit = true;
        spares_check_size_limit(&wal->spares);
        wal->segments.current->size = min(wal->segments.current->size, wal->spares.size_limit);
        publish_end(wal);
    }
    return queue_secure_memory(&wal->queue) && have_room(wal, log->room, bytes);
}

static nanos next_allocation(const struct wal *wal)
{
    bool allocates = wal->log.room < wanted_room(wal) && !is_stalled(wal);
    return allocates && !io_thread_is_busy(wal->spares.thread) ? spares_next_try(&wal->spares)
                                                               : NEVER;
}

static void start_preallocator(struct wal *wal)
{
    struct spares *spares = &wal->spares;
    if (io_thread_is_busy(spares->thread))
        return;

    spares->is_full &= wal->log.room < wanted_room(wal);
    if (wal->directory.needs_space || shortfall(wal) < -(int64_t)spares->usual_size)
        spares_start_removing(spares);
    else if (next_allocation(wal) <= wal->log.now)
        spares_start_allocating(spares, wal->log.room + spares->usual_size < needed_room(wal));
    wal->directory.needs_space = false;
}

/* Appending */

static bool begin_segment(struct wal *wal, uint64_t number)
{
    struct directory *directory = &wal->directory;
    const struct segment *previous = wal->segments.current;
    struct segment_header header = {wal->log.next_id, previous ? previous->length : 0};

    /* A deletion is appended even if its room has been lost. The writer then makes the file. */
    struct segment *segment = spares_take(&wal->spares);
    if (!segment)
        segment = segment_new(directory->memory, spares_draw_name(&wal->spares), SEGMENT_MIN_SIZE);
    if (!segment)
        return directory_fail_for_memory(directory);

    struct file_name spare = segment->name;
    segment->name = (struct file_name){FILE_SEGMENT, number, directory_draw_salt(directory)};
    segment->size = max(segment->size, SEGMENT_MIN_SIZE);
    segments_add(&wal->segments, segment);
    return queue_begin_segment(&wal->queue, segment, spare, header) ||
           directory_fail_for_memory(directory);
}

static bool begin_next_segment(struct wal *wal)
{
    return begin_segment(wal, wal->segments.current->name.number + 1);
}

static void add(struct wal *wal, struct text bytes, bool is_pinned)
{
    while (bytes.length > 0 && !wal->directory.has_failed) {
        if (queue_is_at_segment_end(wal->segments.current) && !begin_next_segment(wal))
            return;
        size_t count = queue_add(&wal->queue, wal->segments.current, bytes, is_pinned);
        if (count == 0)
            directory_fail_for_memory(&wal->directory);
        bytes = text_after(bytes, count);
    }
}

static void append(struct log *log, struct text head, struct text body)
{
    struct wal *wal = wal_of(log);
    pacer_add_record(&wal->committer.pacer);
    bool is_pinned = body.length >= LOG_PIN_FROM;
    if (is_pinned || !queue_add_whole(&wal->queue, wal->segments.current, head, body)) {
        add(wal, head, false);
        add(wal, body, is_pinned);
    }
    publish_end(wal);
}

static void end_batch(struct log *log)
{
    queue_end_batch(&wal_of(log)->queue);
}

static bool roll(struct log *log, uint64_t bytes)
{
    struct wal *wal = wal_of(log);
    bool has_rolled = have_room(wal, wal->spares.room, bytes) && begin_next_segment(wal);
    publish_end(wal);
    return has_rolled;
}

static void trim(struct log *log, uint64_t segment)
{
    segments_trim(&wal_of(log)->segments, segment);
}

/* Turns */

/* The log's clock keeps to the engine's, so a step of the wall clock only changes the skew. */
static void watch_clock(struct wal *wal)
{
    nanos skew = wal->config.wall_offset(wal->config.context) - wal->log.clock_offset;
    if (min(skew - wal->clock_skew, wal->clock_skew - skew) >= CLOCK_STEP)
        wal->clock_skew = skew;
}

/* The manifest as it should now be saved. */
static struct manifest wanted_manifest(const struct wal *wal)
{
    struct manifest manifest = wal->checkpointer.saved;
    manifest.oldest_segment = wal->segments.oldest->name.number;
    manifest.synced =
        wal->committer.mode == SYNC_NEVER ? (struct position){0} : wal->committer.synced;
    manifest.id_limit = wal->log.next_id + ID_LEASE;
    manifest.clock_skew = wal->clock_skew;
    manifest.saved_at = wal->log.now + wal->log.clock_offset;
    return manifest;
}

/* Holding back a write holds back its replies. That keeps ids from being shown before the manifest
 * permits them, and keeps clients from outrunning the preallocator. */
static bool may_write(const struct wal *wal)
{
    return wal->log.next_id <= wal->checkpointer.saved.id_limit && !is_short(wal);
}

static void collect_all(struct wal *wal, bool wait)
{
    committer_collect(&wal->committer, wait, wal->log.now);
    checkpointer_collect(&wal->checkpointer, wait, wal->log.now);
    spares_collect(&wal->spares, wait, wal->log.now);
}

static bool collect(struct log *log)
{
    struct wal *wal = wal_of(log);
    collect_all(wal, false);
    publish(wal);
    return !wal->directory.has_failed;
}

static bool submit(struct log *log)
{
    struct wal *wal = wal_of(log);
    if (wal->directory.has_failed)
        return false;

    check_upcoming(wal);
    /* In this order, or a preallocator that is always busy would keep may_write false. */
    committer_start(&wal->committer, log->next_id, may_write(wal), log->now);
    start_preallocator(wal);

    /* Without syncs, new frames could reach a reused file before its new name does. */
    bool reuses = wal->committer.mode != SYNC_NEVER && shortfall(wal) > 0;
    watch_clock(wal);
    checkpointer_start(&wal->checkpointer, wanted_manifest(wal), committer_durable(&wal->committer),
                       reuses ? (uint64_t)shortfall(wal) : 0, log->now);
    wal->has_checked_limit = false;
    publish(wal);
    return true;
}

static nanos next_turn(const struct log *log)
{
    const struct wal *wal = wal_of(log);
    struct manifest wanted = wanted_manifest(wal);
    nanos next =
        earliest(checkpointer_next_turn(&wal->checkpointer, &wanted), next_allocation(wal));
    return earliest(next, committer_next_turn(&wal->committer, may_write(wal)));
}

static bool flush(struct log *log)
{
    struct wal *wal = wal_of(log);
    collect_all(wal, true);
    bool is_flushed = committer_flush(&wal->committer, log->next_id);
    publish(wal);
    return is_flushed;
}

/* Starting and stopping */

/* The log's clock has run on with the wall clock since the manifest was saved, but never back. */
static void set_clock(struct wal *wal, const struct manifest *manifest)
{
    struct log *log = &wal->log;
    wal->clock_skew = manifest->clock_skew;
    log->clock_offset = wal->config.wall_offset(wal->config.context) - manifest->clock_skew;
    nanos behind = manifest->saved_at - (log->now + log->clock_offset);
    if ((int64_t)behind > 0)
        log->clock_offset += behind;
    watch_clock(wal);
}

static bool load(struct log *log, struct log_consumer *consumer)
{
    struct wal *wal = wal_of(log);
    wal->committer.sync_time = log->sync_time;
    if (!startup_scan(&wal->startup))
        return false;
    set_clock(wal, &wal->startup.scan.manifest);
    log->end.segment = wal->startup.last_number;
    if (!startup_read(&wal->startup, consumer))
        return false;
    log->is_draft = !wal->segments.current;
    return true;
}

static bool begin_draft(struct wal *wal)
{
    if (!wal->spares.first && !spares_allocate_now(&wal->spares, 1, true, wal->log.now))
        return directory_check(&wal->directory, ENOSPC, "write a new log in", "");
    wal->stage = DRAFTING;
    return begin_segment(wal, wal->startup.last_number + 1);
}

static bool acquire(struct log *log)
{
    struct wal *wal = wal_of(log);
    if (!startup_prepare(&wal->startup))
        return false;

    log->first_free_id = max(wal->startup.next_id, log->next_id);
    if (wal->startup.scan.is_manifest_lost)
        log->first_free_id += ID_LEASE;
    log->next_id = log->first_free_id;
    wal->committer.watermark.descriptor = wal->checkpointer.file.descriptor;
    if (log->is_draft && !begin_draft(wal))
        return false;
    publish(wal);
    return true;
}

static bool activate(struct log *log)
{
    struct wal *wal = wal_of(log);
    struct committer *committer = &wal->committer;
    struct manifest *manifest = &wal->checkpointer.saved;

    segments_mark_synced(&wal->segments, wal->startup.scan.manifest.synced);
    if (!flush(log) || !committer_sync(committer))
        return false;

    wal->stage = ACTIVATING;
    *manifest = wanted_manifest(wal);
    manifest->run = directory_draw_salt(&wal->directory);
    manifest->next_id = log->next_id;
    if (!startup_commit(&wal->startup, manifest))
        return false;
    scan_free(&wal->startup.scan);

    uint64_t cache_id = scan_cache_id(wal->directory.disk, committer->mode != SYNC_ALWAYS);
    committer->watermark.descriptor = wal->checkpointer.file.descriptor;
    committer->watermark.value = (struct watermark){manifest->run, committer->synced, cache_id};
    manifest_write_watermark(&committer->watermark);
    wal->checkpointer.started_at = log->now;
    wal->stage = ACTIVE;
    publish(wal);
    return true;
}

static bool stop(struct wal *wal)
{
    if (!flush(&wal->log) || !committer_sync(&wal->committer))
        return false;
    watch_clock(wal);
    struct manifest manifest = wanted_manifest(wal);
    manifest.synced = wal->committer.synced;
    manifest.id_limit = manifest.next_id = wal->log.next_id;
    return startup_save_manifest(&wal->startup, &manifest);
}

static bool close_wal(struct log *log)
{
    struct wal *wal = wal_of(log);
    bool is_closed = wal->stage != ACTIVE || stop(wal);
    if (wal->stage == DRAFTING) {
        committer_flush(&wal->committer, log->next_id); /* gives its files their names */
        startup_discard_draft(&wal->startup);
    }

    io_thread_free(wal->committer.write_thread);
    io_thread_free(wal->committer.sync_thread);
    io_thread_free(wal->checkpointer.thread);
    io_thread_free(wal->spares.thread);
    committer_free(&wal->committer);
    checkpointer_free(&wal->checkpointer);
    queue_free(&wal->queue);
    scan_free(&wal->startup.scan);
    segment_free_chain(wal->directory.memory, wal->segments.oldest);
    segment_free_chain(wal->directory.memory, wal->spares.first);
    disk_close(wal->directory.disk);
    free(wal);
    return is_closed;
}

static void join_parts(struct wal *wal, struct disk *disk)
{
    const struct wal_config *config = &wal->config;
    nanos interval = config->sync_interval;
    enum sync_mode mode = interval == 0       ? SYNC_ALWAYS
                          : interval == NEVER ? SYNC_NEVER
                                              : SYNC_PERIODIC;

    wal->directory =
        (struct directory){disk, config->directory, config->memory, .seed = config->seed};
    queue_init(&wal->queue, config->memory);
    spares_init(&wal->spares, &wal->directory, &wal->segments, config->segment_size,
                mode == SYNC_ALWAYS);
    wal->committer = (struct committer){
        .directory = &wal->directory,
        .segments = &wal->segments,
        .queue = &wal->queue,
        .mode = mode,
        .sync_delay = interval - interval / 4, /* the rest is for the sync itself */
        .watermark.disk = disk,
        .write = {.disk = disk, .file = -1},
        .pacer.poll_time = config->spins ? POLL_TIME : 0,
        .write_due = NEVER,
        .sync_due = NEVER,
    };
    list_init(&wal->committer.write.chunks);
    wal->checkpointer = (struct checkpointer){
        .directory = &wal->directory,
        .segments = &wal->segments,
        .spares = &wal->spares,
        .file = {.disk = disk, .descriptor = -1},
    };
    wal->startup = (struct startup){
        .directory = &wal->directory,
        .segments = &wal->segments,
        .spares = &wal->spares,
        .manifest_file = &wal->checkpointer.file,
        .may_salvage = config->salvage,
    };
}

struct log *wal_open(const struct wal_config *config)
{
    static const struct log_methods methods = {
        .load = load,
        .acquire = acquire,
        .activate = activate,
        .make_room = make_room,
        .append = append,
        .end_batch = end_batch,
        .roll = roll,
        .trim = trim,
        .collect = collect,
        .submit = submit,
        .next_turn = next_turn,
        .flush = flush,
        .close = close_wal,
    };
    struct wal *wal = malloc(sizeof *wal);
    struct disk *disk = wal ? disk_open(config->directory) : NULL;
    if (!disk) {
        if (!wal)
            log_line("out of memory");
        free(wal);
        return NULL;
    }
    *wal = (struct wal){.log.methods = &methods, .config = *config};
    join_parts(wal, disk);

    struct io_thread **threads[] = {&wal->committer.write_thread, &wal->committer.sync_thread,
                                    &wal->checkpointer.thread, &wal->spares.thread};
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++) {
        if (!(*threads[i] = io_thread_new(config->wake, config->context))) {
            log_line("cannot start a thread for the log");
            close_wal(&wal->log);
            return NULL;
        }
    }
    return &wal->log;
}
