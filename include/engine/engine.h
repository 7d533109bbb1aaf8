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

struct policy_change;

/* Jobs that have just been reserved together. */
struct job_batch {
    struct job **jobs;
    size_t count;
};

/* Each is about a client's `owner`. They may not call the engine, other than to pin a job. */
struct engine_events {
    /* Answers that come later. */
    void (*reserve_ended)(void *owner, enum result result, struct job_batch batch);
    void (*task_ended)(void *owner, enum result result, uint64_t count);
    void (*policy_ended)(void *owner, enum result result, const struct policy_change *change);
    /* Writes the peer's address, which its failed jobs will show; or "" if it has none. */
    void (*describe)(void *owner, char address[JOB_MAX_ADDRESS + 1]);
};

/* A policy is about to give up on a job. */
struct dead_letter {
    const struct job *job;
    enum cause cause;
    const struct tube *to; /* the job's own if it is to be buried; NULL if it is to be deleted */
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

struct policy_rules {
    struct table by_name;
    struct radix by_serial;
    uint64_t last_serial;
    uint32_t pattern_counts[NAME_MAX_LENGTH + 1]; /* by the length before the `*` */
    size_t pattern_count;
};

/* How far some long work is ahead of the log. See task.c. */
struct task_pace {
    uint64_t position;    /* the journal's, after its last slice */
    uint64_t uncommitted; /* what it has appended since the log last caught up with it */
};

/* See defrag.c. */
struct defrag {
    enum { DEFRAG_IDLE, DEFRAG_TUBES, DEFRAG_KEYS, DEFRAG_JOBS } stage;
    struct tube *last_tube; /* held; NULL before the first, and in other stages */
    uint64_t next;          /* a key's place in `key_expiry`, or a job's id */
    uint64_t visits;        /* in this pass */
    size_t first_gaps;      /* as it began */
    size_t stuck_gaps;      /* what the last pass left, if it achieved little */
    nanos retry_at;         /* when those are worth another */
};

struct engine {
    /* The caller keeps these up to date. */
    nanos now; /* never goes back */
    const struct engine_events *events;
    struct journal *journal; /* NULL while nothing is stored */
    bool timing;             /* whether to measure waiting and working times */
    void (*on_dead_letter)(void *context, struct dead_letter event); /* may be NULL */
    void *dead_letter_context;

    bool is_passive; /* see restore.h */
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
    struct tube *recent_tube; /* the last one acquired, or NULL; not held */
    struct list to_dispatch;  /* tubes that may have a job for a waiting client */

    struct heap timers;
    struct list tasks;
    size_t departing_count; /* closed clients that are still giving back their jobs */
    struct bookmarks *bookmarks;
    struct defrag defrag;

    /* Holds the reservations that were kept across a restart, until workers claim them. */
    struct client *unclaimed;

    struct table watch_sets; /* see watch_index.c */
    uint32_t indexed_waiter_count;

    struct table keys;
    struct heap key_expiry; /* has room for every key that will be remembered */
    size_t lasting_keys;
    uint32_t last_importer; /* see struct client */
    struct timer key_timer;

    struct table concurrency_keys, concurrency_queues;
    struct list waking_keys; /* with a free slot, and queues that have yet to hear of it */
    struct timer waking_timer;

    struct table groups, group_dependencies;
    struct list done_groups; /* with no members, and waiters that have yet to be freed */
    struct timer group_timer;
    struct task_pace group_pace;

    struct symbols symbols;           /* addresses and origins */
    struct symbols dead_letter_names; /* of the tubes that policies send jobs to */
    struct policy_rules rules;
    struct list policy_changes; /* that wait their turn, the one in progress first */

    uint64_t total_jobs, total_deletes, total_timeouts;
    uint32_t producer_count, worker_count, waiter_count;
    struct histogram waiting_time, working_time;
};

/* `seed` should be random: it salts the hash tables and the jitter. NULL if memory ran out. */
struct engine *engine_new(struct memory *memory, nanos now, uint64_t seed);
/* Every client must be closed, every job unpinned and the journal unset. */
void engine_free(struct engine *engine);

void engine_dispatch_slice(struct engine *engine);

/* Hands ready jobs to waiting clients. No operation does that by itself, so that of several new
 * jobs the best goes first. Call it after each command; failing that, the next tick does. */
static inline void engine_dispatch(struct engine *engine)
{
    if (!list_is_empty(&engine->to_dispatch))
        engine_dispatch_slice(engine);
}

/* Does a slice of whatever is due at `now`. It may move jobs, keys, groups and tubes in memory: a
 * pointer outlasts it only if the job is pinned or the tube is held. So may restore_job. In a
 * passive engine it runs no timers, but gives tubes the policies that have been restored. */
void engine_tick(struct engine *engine);

/* When engine_tick is next needed: NEVER, or possibly at once. */
nanos engine_next_tick(const struct engine *engine);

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
