/* A job. Other modules read these fields; only the engine changes them, except `file`. */
#pragma once

#include "base/clock.h"
#include "base/heap.h"
#include "base/list.h"
#include "base/text.h"

struct engine;

enum job_state {
    JOB_READY,
    JOB_DELAYED,
    JOB_RESERVED,
    JOB_BURIED,
    JOB_STATE_COUNT,
    /* In no tube: still arriving, or deleted while pinned. */
    JOB_DETACHED = JOB_STATE_COUNT,
};

enum {
    JOB_MAX_SIZE = 1 << 30,
    /* A ready job with a lower priority than this counts as urgent. */
    JOB_URGENT_BELOW = 1024,
    JOB_FILE_BITS = 28,
};

struct job_counts {
    uint32_t reserves, timeouts, releases, buries, kicks;
    uint32_t attempts; /* reservations that have ended since the last kick or move */
};

/* What a job needs only once something has happened to it. A backlog mostly does without. */
struct job_history {
    struct client *holder;
    struct key *key;
    struct policy_entry *policy_entry;
    nanos delay;
    nanos arrived; /* where its tube's ttl counts from */
    union {
        nanos since;     /* ready or reserved: when it became so */
        uint64_t burial; /* buried: rises along the buried list */
    };
    struct job_counts counts;
    uint32_t pins;
};

/* Every byte here is paid for each waiting job. */
struct job {
    struct list link; /* among its tube's jobs in the same state, in order of arrival */
    uint64_t id;
    struct tube *tube;
    nanos created;
    union {
        nanos delay; /* read it with job_delay */
        struct job_history *history;
    };
    uint32_t priority;
    uint32_t ttr; /* seconds */
    uint32_t size;
    struct heap_node node; /* in the tube's ready or delay heap, or in the holder's */
    unsigned state : 3;
    unsigned has_history : 1;
    unsigned file : JOB_FILE_BITS; /* low bits of the number of its log file; set by the journal */
    char body[];
};

static inline size_t job_allocation_size(uint32_t body_size)
{
    size_t size = offsetof(struct job, body) + body_size;
    return size > sizeof(struct job) ? size : sizeof(struct job);
}

/* A job with room for its body, in no tube yet. NULL if memory ran out. The caller fills in the
 * body, priority, TTR and delay, and then puts it or frees it. */
struct job *job_new(struct engine *engine, uint32_t size);
/* The job must be loose. */
void job_free(struct engine *engine, struct job *job);

/* Keeps the body valid, even if the job is deleted, until job_unpin. False if memory ran out. */
bool job_pin(struct engine *engine, struct job *job);
void job_unpin(struct engine *engine, struct job *job);

struct text job_state_name(enum job_state state);

/* When a delayed job becomes ready or a reserved one times out; 0 in other states. */
nanos job_deadline(const struct job *job);

static inline struct text job_body(const struct job *job)
{
    return (struct text){job->body, job->size};
}

static inline nanos job_delay(const struct job *job)
{
    return job->has_history ? job->history->delay : job->delay;
}

static inline struct job_counts job_counts(const struct job *job)
{
    return job->has_history ? job->history->counts : (struct job_counts){0};
}

/* NULL unless the job is reserved. */
static inline struct client *job_holder(const struct job *job)
{
    return job->has_history ? job->history->holder : NULL;
}

/* NULL if it was put without one. */
static inline struct key *job_key(const struct job *job)
{
    return job->has_history ? job->history->key : NULL;
}

/* When a ready or reserved job became so. */
static inline nanos job_since(const struct job *job)
{
    return job->has_history ? job->history->since : job->created + job->delay;
}

static inline nanos job_arrived(const struct job *job)
{
    return job->has_history ? job->history->arrived : job->created;
}
