#include "storage.h"

#include "base/log.h"
#include "net/turn.h"
#include "process.h"
#include "store/store.h"
#include "wal/wal.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Where libev is not told of a step of the wall clock, an idle log notices it within this time. */
#define CLOCK_WATCH_SECONDS 60.0

struct storage {
    struct ev_loop *loop;
    struct engine *engine;
    struct store *store; /* NULL while none is loaded */
    ev_prepare turn;
    /* These three only end the loop's wait: the turn that follows does the work. */
    ev_async wake;
    ev_timer alarm;
    ev_periodic clock_watch; /* while there is one, libev wakes when the wall clock is set */
    nanos alarm_at;
};

static nanos wall_offset(void *context)
{
    return clock_wall() - clock_now();
}

void storage_wake(void *context)
{
    struct storage *storage = context;
    ev_async_send(storage->loop, &storage->wake);
}

static void on_wake(struct ev_loop *loop, ev_async *watcher, int events)
{
}

static void on_clock_watch(struct ev_loop *loop, ev_periodic *watcher, int events)
{
}

static void on_alarm(struct ev_loop *loop, ev_timer *watcher, int events)
{
    container_of(watcher, struct storage, alarm)->alarm_at = NEVER;
}

static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct storage *storage = container_of(watcher, struct storage, turn);

    if (storage->engine->is_passive)
        storage->engine->now = clock_now();
    /* What is in memory is now ahead of the log for good, and must not be served. */
    if (!store_turn(storage->store)) {
        log_line("stopping, so as to acknowledge nothing that is not stored");
        _exit(EXIT_FAILURE);
    }

    nanos next = store_next_turn(storage->store);
    if (next < storage->alarm_at) {
        storage->alarm_at = next;
        turn_set_timer(loop, &storage->alarm, (double)elapsed(storage->engine->now, next) / SECOND);
    }
}

struct storage *storage_new(struct ev_loop *loop)
{
    struct storage *storage = malloc(sizeof *storage);
    if (!storage) {
        log_line("out of memory");
        return NULL;
    }
    *storage = (struct storage){.loop = loop, .alarm_at = NEVER};
    ev_prepare_init(&storage->turn, on_turn);
    ev_set_priority(&storage->turn, TURN_STORE);
    ev_async_init(&storage->wake, on_wake);
    ev_async_start(loop, &storage->wake);
    ev_init(&storage->alarm, on_alarm);
    ev_periodic_init(&storage->clock_watch, on_clock_watch, 0, CLOCK_WATCH_SECONDS, NULL);
    ev_periodic_start(loop, &storage->clock_watch);
    return storage;
}

void storage_free(struct storage *storage)
{
    ev_async_stop(storage->loop, &storage->wake);
    ev_timer_stop(storage->loop, &storage->alarm);
    ev_periodic_stop(storage->loop, &storage->clock_watch);
    free(storage);
}

struct log *storage_open_directory(struct storage *storage, const struct options *options,
                                   struct memory *memory)
{
    struct wal_config config = {
        .directory = options->log_directory,
        .sync_interval = options->sync_interval,
        .segment_size = options->log_file_size,
        .salvage = options->salvage,
        .spins = !options->no_spin && process_has_cpu_to_spare(),
        .memory = memory,
        .seed = process_random(),
        .wall_offset = wall_offset,
        .wake = storage_wake,
        .context = storage,
    };

    signal(SIGXFSZ, SIG_IGN); /* a write past the limit then fails like one to a full disk */
    return wal_open(&config);
}

bool storage_load(struct storage *storage, struct engine *engine, struct log *log)
{
    storage->engine = engine;
    storage->store = log ? store_load(engine, log) : NULL;
    if (storage->store)
        ev_prepare_start(storage->loop, &storage->turn);
    return storage->store;
}

bool storage_activate(struct storage *storage)
{
    return store_activate(storage->store);
}

bool storage_close(struct storage *storage)
{
    bool is_closed = !storage->store || store_close(storage->store);

    storage->store = NULL;
    ev_prepare_stop(storage->loop, &storage->turn);
    return is_closed;
}
