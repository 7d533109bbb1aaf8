#include "storage.h"

#include "base/log.h"
#include "net/turn.h"
#include "store/store.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct storage {
    struct ev_loop *loop;
    struct engine *engine;
    struct store *store;
    ev_prepare turn;
    /* These two only end the loop's wait: the turn that follows does the work. */
    ev_async wake;
    ev_timer alarm;
    nanos alarm_at;
};

static nanos wall_offset(void)
{
    return clock_wall() - clock_now();
}

static void wake(void *context)
{
    struct storage *storage = context;
    ev_async_send(storage->loop, &storage->wake);
}

static void on_wake(struct ev_loop *loop, ev_async *watcher, int events)
{
}

static void on_alarm(struct ev_loop *loop, ev_timer *watcher, int events)
{
    container_of(watcher, struct storage, alarm)->alarm_at = NEVER;
}

static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct storage *storage = container_of(watcher, struct storage, turn);

    /* What is in memory is now ahead of the log for good, and must not be served. */
    if (!store_turn(storage->store, wall_offset())) {
        log_line("stopping, so as to acknowledge nothing that is not stored");
        _exit(EXIT_FAILURE);
    }

    nanos next = store_next_turn(storage->store);
    if (next < storage->alarm_at) {
        storage->alarm_at = next;
        turn_set_timer(loop, &storage->alarm, (double)elapsed(storage->engine->now, next) / SECOND);
    }
}

struct storage *storage_start(struct ev_loop *loop, struct engine *engine,
                              const struct options *options)
{
    struct storage *storage = malloc(sizeof *storage);
    if (!storage) {
        log_line("out of memory");
        return NULL;
    }
    *storage = (struct storage){.loop = loop, .engine = engine, .alarm_at = NEVER};
    struct store_config config = {
        .directory = options->log_directory,
        .sync_interval = options->sync_interval,
        .file_size = options->log_file_size,
        .salvage = options->salvage,
        .wake = wake,
        .context = storage,
    };

    signal(SIGXFSZ, SIG_IGN); /* a write past the limit then fails like one to a full disk */
    storage->store = store_open(engine, &config, wall_offset());
    if (!storage->store) {
        free(storage);
        return NULL;
    }

    ev_prepare_init(&storage->turn, on_turn);
    ev_set_priority(&storage->turn, TURN_STORE);
    ev_prepare_start(loop, &storage->turn);
    ev_async_init(&storage->wake, on_wake);
    ev_async_start(loop, &storage->wake);
    ev_init(&storage->alarm, on_alarm);
    return storage;
}

bool storage_stop(struct storage *storage)
{
    bool closed = store_close(storage->store);
    ev_prepare_stop(storage->loop, &storage->turn);
    ev_async_stop(storage->loop, &storage->wake);
    ev_timer_stop(storage->loop, &storage->alarm);
    free(storage);
    return closed;
}
