/* The queue itself: every job, tube and deadline. It does no I/O and reads no clock.
 *
 * An operation that fails changes nothing. This header has the engine as a whole; client.h has
 * what producers and workers do, and bulk.h, browse.h and policy.h what operators do. */
#pragma once

#include "base/histogram.h"
#include "base/radix.h"
#include "engine/tube.h"

enum result {
    RESULT_OK,
    RESULT_PENDING, /* the answer comes through struct engine_events */
    RESULT_NOT_FOUND,
    RESULT_NO_ROOM, /* in memory, on disk, or under a limit */
    RESULT_TIMED_OUT,
    RESULT_DEADLINE_SOON,
    RESULT_REFUSED, /* against a rule that the operation states */
};

/* Answers that come later, each to a client's `owner`. They may not call the engine, other than to
 * pin the job. */
struct engine_events {
    void (*reserve_ended)(void *owner, enum result result, struct job *job);
    void (*task_ended)(void *owner, enum result result, uint64_t count);
};

/* The work that one step may do before others get a turn: under a millisecond. The fuzzer sets it
 * low, to get between slices. */
#ifndef ENGINE_SLICE
#define ENGINE_SLICE 1000
#endif

enum {
    /* Hashing, logging or freeing this much of a body is as much work as handling a job. */
    ENGINE_BYTES_PER_WORK = 4096,
    /* New work leaves this much of the memory limit, for its own share of the indexes. */
    ENGINE_HEADROOM = 4096,
};

struct engine {
    /* The caller keeps these up to date. */
    nanos now; /* never goes back */
    const struct engine_events *events;
    struct journal *journal; /* NULL while nothing is stored */
    bool timing;             /* whether to measure waiting and working times */

    struct memory *memory;
    uint64_t seed;
    uint64_t work; /* rises by about one for each job or watch handled, to size slices by */

    struct radix jobs;
    uint64_t next_id;
    uint64_t last_burial;
    struct state_counts counts;

    struct list tubes; /* in order of creation */
    struct table tubes_by_name;
    struct tube *default_tube;
    struct list offers; /* tubes that may have a job for a waiting client */

    struct heap timers;
    size_t unfinished; /* tasks, and closed clients that are still giving back their jobs */
    struct bookmarks *bookmarks;

    struct table keys;
    struct heap key_expiry; /* has room for every key that will be remembered */
    size_t lasting_keys;
    struct timer key_timer;

    uint64_t total_jobs, total_timeouts;
    uint32_t producer_count, worker_count, waiter_count;
    struct histogram waiting_time, working_time;
};

/* `seed` should be random: it salts the hash tables and the jitter. NULL if memory ran out. */
struct engine *engine_new(struct memory *memory, nanos now, uint64_t seed);
/* Every client must be closed, every job unpinned and the journal unset. */
void engine_free(struct engine *engine);

/* Does a slice of whatever is due at `now`. */
void engine_tick(struct engine *engine);

/* When engine_tick is next needed: NEVER, or possibly at once. */
static inline nanos engine_next_tick(const struct engine *engine)
{
    return heap_top_key(&engine->timers);
}

/* Whether a slice that began when `work` was `start` may go on. */
static inline bool engine_has_time(const struct engine *engine, uint64_t start)
{
    return engine->work - start < ENGINE_SLICE;
}

static inline struct job *engine_find_job(const struct engine *engine, uint64_t id)
{
    return radix_find(&engine->jobs, id);
}

/* The job with the lowest id that is at least `id`, or NULL. */
static inline struct job *engine_find_job_from(const struct engine *engine, uint64_t id)
{
    return radix_find_from(&engine->jobs, id);
}
