/* One connection as the engine sees it, and what producers and workers do. Nothing but
 * client_stop_waiting and client_close may be called while an answer is pending. */
#pragma once

#include "engine/engine.h"
#include "engine/status.h"

enum { CLIENT_MAX_WATCHES = 1 << 17, CLIENT_MAX_BATCH = 1000, MAX_WEIGHT = 1000000 };

struct watch {
    struct list client_link; /* in order of watching */
    struct tube *tube;
    struct watch_entry *entry; /* NULL unless the client has an index */
    struct list waiter_link;
    struct client *client;
};

struct client {
    void *owner; /* NULL once closed */
    struct tube *used;
    struct list watches;
    struct watch_index *index; /* NULL while it has few watches, and no weights */
    struct heap held;          /* reserved jobs, by deadline */
    struct symbol *address;    /* NULL until it is a worker, or if that is unknown */
    uint32_t importer;         /* a number of its own, once it has imported a job; or 0 */
    struct timer timer;
    union {
        nanos wait_deadline; /* while waiting */
        struct task *task;   /* while busy */
    };
    unsigned watch_count : 18;
    unsigned grace_ms : 10; /* how long after `wait_deadline` it would still wait for a turn */
    unsigned batch_size : 10;
    bool is_waiting : 1, must_retry : 1, is_busy : 1, is_producer : 1, is_worker : 1;
    bool leaves_jobs : 1;
    bool is_unclaimed : 1; /* see struct engine; `wait_deadline` then ends all its reservations */
};

/* Uses and watches the default tube. NULL if memory ran out. */
struct client *client_open(struct engine *engine, void *owner);
/* Its jobs go back, and a task that it started runs on. The engine frees the client. */
void client_close(struct engine *engine, struct client *client);
/* To be called before client_close if the worker is still running, and only a server in between has
 * gone. Its reservations then stay, unclaimed, as they would across a restart. */
void client_leave_jobs(struct engine *engine, struct client *client);

enum result client_use(struct engine *engine, struct client *client, struct text name);
/* `weight` is at most MAX_WEIGHT. With 0, a new watch has 1 and an old one keeps its own. */
enum result client_watch(struct engine *engine, struct client *client, struct text name,
                         uint32_t weight);
/* RESULT_REFUSED for the last watched tube. */
enum result client_ignore(struct engine *engine, struct client *client, struct text name);

enum reserve_mode {
    RESERVE_FIFO,          /* by priority and id, over all watched tubes */
    RESERVE_WEIGHTED,      /* the tubes share the client's reservations by weight */
    RESERVE_WEIGHTED_FAIR, /* they share its time */
    RESERVE_MODE_COUNT,
};

enum result client_set_mode(struct engine *engine, struct client *client, enum reserve_mode mode);

/* Whether the memory limit would let a body of this size into the tube. It changes nothing. */
bool engine_has_room_for_put(struct engine *engine, const struct tube *tube, uint32_t size);

/* A put has two steps, with the body arriving in between. The first is job_new, after checking the
 * memory limit. */
struct job *client_begin_put(struct engine *engine, struct client *client, uint32_t size);

/* Frees a job that is refused after its whole body has arrived. That uses up an id, as it does in
 * beanstalkd. */
void client_cancel_put(struct engine *engine, struct job *job);

/* What a put may have besides the job itself. The texts are borrowed, and empty if not given. */
struct put_options {
    struct text key; /* for idempotency */
    nanos key_span;  /* how long that outlives the job */
    struct tag_names tags;

    /* For a job from a dump, which `unique` lets through. Of its past, only the counts and the
     * failure are taken, and whether it is buried. */
    bool is_import;
    struct job_status past;
    struct text note;
};

struct put_outcome {
    uint64_t id;    /* of the new job, or of the one that it repeats */
    bool is_repeat; /* by its key, or by its body under `unique` */
    bool repeats_key;
    enum job_state state; /* with `repeats_key`: the earlier job's, or JOB_DETACHED if it is gone */
};

/* Takes over the job, whatever the result. `options` may be NULL. RESULT_REFUSED if groups would
 * wait for one another in a cycle. */
enum result client_put(struct engine *engine, struct client *client, struct job *job,
                       const struct put_options *options, struct put_outcome *outcome);

/* Reserves up to `batch->count` jobs, and sets that to how many it did. It waits only for the
 * first. `timeout` is 0 not to wait, or NEVER; but a turn under a `rate` that is less than a second
 * away is waited for in any case. */
enum result client_reserve(struct engine *engine, struct client *client, nanos timeout,
                           struct job_batch *batch);
/* Ends a wait with RESULT_TIMED_OUT, if there is one. */
void client_stop_waiting(struct engine *engine, struct client *client);
enum result client_reserve_job(struct engine *engine, struct client *client, uint64_t id,
                               struct job **job);

/* The rest act on a job that the client has reserved, or whose reservation is unclaimed. Deleting
 * and annotating also work on a job that is not reserved. */

/* Returns how many of them it found. */
size_t client_delete(struct engine *engine, struct client *client, const uint64_t *ids,
                     size_t count);
enum result client_release(struct engine *engine, struct client *client, uint64_t id,
                           uint32_t priority, nanos delay);
enum result client_bury(struct engine *engine, struct client *client, uint64_t id,
                        uint32_t priority);
enum result client_touch(struct engine *engine, struct client *client, uint64_t id);
/* `note` is at most JOB_MAX_NOTE bytes; an empty one clears it. */
enum result client_annotate(struct engine *engine, struct client *client, uint64_t id,
                            struct text note);
