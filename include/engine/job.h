/* A job. Other modules read these fields; only the engine changes them, except `store_tag`.
 *
 * A job pays only for what has happened to it. One that is just waiting is a `struct job`. It gains
 * a `job_history` when it is first reserved or changed, and that grows into `job_extras` if it
 * needs a key, tags, a note or a place in a policy's index. */
#pragma once

#include "base/clock.h"
#include "base/heap.h"
#include "base/list.h"
#include "base/symbol.h"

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

/* Why a job changes. The failures come first, and are stored by number. */
enum cause {
    CAUSE_NONE,
    CAUSE_RELEASED,
    CAUSE_BURIED,
    CAUSE_TIMEOUT,
    CAUSE_DISCONNECT,
    CAUSE_EXPIRED,
    CAUSE_GROUP_FAILED,
    CAUSE_LAST_FAILURE = CAUSE_GROUP_FAILED,

    CAUSE_PUT,
    CAUSE_REPEATED, /* by a put that `unique` dropped */
    CAUSE_DELAY_ENDED,
    CAUSE_GROUP_DONE,
    CAUSE_RESERVED,
    CAUSE_UNCLAIMED, /* nobody came back for a reservation that was kept across a restart */
    CAUSE_KICKED,
    CAUSE_MOVED,
    CAUSE_RETRIED,
    CAUSE_RESTORED,
};

/* Stored by number. */
enum job_counter {
    JOB_RESERVES,
    JOB_TIMEOUTS,
    JOB_RELEASES,
    JOB_BURIES,
    JOB_KICKS,
    JOB_ATTEMPTS, /* reservations that have ended since the last kick or move */
    JOB_CRASHES,  /* those of them that ended by a timeout or a disconnect */
    JOB_COUNTER_COUNT,
};

enum {
    JOB_MAX_SIZE = 1 << 30,
    JOB_MAX_NOTE = 4096,
    JOB_MAX_ADDRESS = 127,
    /* A ready job with a lower priority than this counts as urgent. */
    JOB_URGENT_BELOW = 1024,
    JOB_STORE_TAG_BITS = 28,
    JOB_PIN_BITS = 15,
    JOB_DELAY_BITS = 43,
};

struct job_history {
    union {
        struct client *holder; /* while reserved */
        uint64_t burial;       /* while buried: rises along the buried list */
    };
    nanos since;     /* when it entered its state */
    nanos ttl_start; /* may lie ahead, if it has yet to be ready */
    nanos failed_at;
    struct symbol *failed_by; /* a peer's address, or NULL */
    uint64_t delay_ms : JOB_DELAY_BITS;
    uint64_t pins : JOB_PIN_BITS;
    uint64_t failure : 3; /* enum cause */
    uint64_t is_kept : 1; /* its reservation outlasts a restart */
    /* A dead letter shows the attempts that exhausted it, until it is next reserved. */
    uint64_t restarts_attempts : 1;
    uint64_t has_extras : 1;
    uint8_t counts[JOB_COUNTER_COUNT]; /* the low byte of each */
};

struct note {
    uint16_t length;
    char text[];
};

/* Each pointer may be NULL. */
struct job_extras {
    struct job_history history;
    struct key *key;
    struct job_tags *tags;
    struct policy_entry *policy_entry;
    struct note *note;
    struct symbol *origin;                   /* the tube that first dead-lettered it */
    uint32_t high_counts[JOB_COUNTER_COUNT]; /* the rest of each, above the low byte */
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
    unsigned store_tag : JOB_STORE_TAG_BITS; /* the store's own */
    char body[];
};

/* A job's concurrency key and groups, by name. A name is empty where it has none. */
struct tag_names {
    struct text concurrency_key;
    uint32_t concurrency_limit;
    struct text group, after;
    uint64_t group_id, after_id; /* see struct group; a put leaves them 0 */
};

static inline size_t job_allocation_size(uint32_t body_size)
{
    return max(offsetof(struct job, body) + body_size, sizeof(struct job));
}

/* A job with room for its body, in no tube yet. NULL if memory ran out. The caller fills in the
 * body, priority, TTR and delay, and then puts it or frees it. */
struct job *job_new(struct engine *engine, uint32_t size);
/* The job must be detached. */
void job_free(struct engine *engine, struct job *job);

/* Keeps the body valid, even if the job is deleted, until job_unpin. False if memory ran out. */
bool job_pin(struct engine *engine, struct job *job);
void job_unpin(struct engine *engine, struct job *job);

struct text job_state_name(enum job_state state);
struct text job_counter_name(enum job_counter counter);
struct text job_failure_name(enum cause failure);

/* When a delayed job's delay ends or a reserved one times out; 0 in other states. */
nanos job_deadline(const struct job *job);

struct tag_names job_tag_names(const struct job *job);

/* The bytes of the note and the names in the job's history. It must have one. */
uint64_t job_history_text_size(const struct job *job);

static inline struct text job_body(const struct job *job)
{
    return (struct text){job->body, job->size};
}

static inline nanos job_delay(const struct job *job)
{
    return job->has_history ? (nanos)job->history->delay_ms * MILLISECOND : job->delay;
}

/* NULL if it has none. */
static inline struct job_extras *job_extras(const struct job *job)
{
    return job->has_history && job->history->has_extras ? (struct job_extras *)job->history : NULL;
}

static inline uint32_t job_count(const struct job *job, enum job_counter counter)
{
    if (!job->has_history)
        return 0;
    const struct job_extras *extras = job_extras(job);
    return job->history->counts[counter] | (extras ? extras->high_counts[counter] << 8 : 0);
}

/* NULL unless the job is reserved. */
static inline struct client *job_holder(const struct job *job)
{
    return job->state == JOB_RESERVED ? job->history->holder : NULL;
}

/* Whether it is reserved, and the store keeps that across a restart. */
static inline bool job_is_kept(const struct job *job)
{
    return job->state == JOB_RESERVED && job->history->is_kept;
}

/* NULL if it was put without one. */
static inline struct key *job_key(const struct job *job)
{
    return job_extras(job) ? job_extras(job)->key : NULL;
}

/* NULL if it was put without any. */
static inline struct job_tags *job_tags(const struct job *job)
{
    return job_extras(job) ? job_extras(job)->tags : NULL;
}

/* Empty if it has none. */
static inline struct text job_note(const struct job *job)
{
    const struct note *note = job_extras(job) ? job_extras(job)->note : NULL;
    return note ? (struct text){note->text, note->length} : (struct text)TEXT("");
}

/* Empty unless it is a dead letter. */
static inline struct text job_origin(const struct job *job)
{
    return symbol_text(job_extras(job) ? job_extras(job)->origin : NULL);
}

/* The cause of its last failure, or CAUSE_NONE. */
static inline enum cause job_failure(const struct job *job)
{
    return job->has_history ? (enum cause)job->history->failure : CAUSE_NONE;
}

/* When a ready or reserved job became so. */
static inline nanos job_since(const struct job *job)
{
    return job->has_history ? job->history->since : job->created + job->delay;
}

/* Where its tube's ttl counts from. NEVER while it waits for a group. */
static inline nanos job_ttl_start(const struct job *job)
{
    return job->has_history ? job->history->ttl_start : job->created + job->delay;
}
