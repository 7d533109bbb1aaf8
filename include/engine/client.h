/* One connection as the engine sees it, and what producers and workers do. Nothing but
 * client_stop_waiting and client_close may be called while an answer is pending. */
#pragma once

#include "engine/engine.h"

enum { CLIENT_MAX_WATCHES = 1 << 17 };

struct watch {
    struct list client_link; /* in order of watching */
    struct tube *tube;
    struct list waiter_link;
    struct list tube_link;
    struct client *client;
};

struct client {
    void *owner; /* NULL once closed */
    struct tube *used;
    struct list watches;
    struct heap held; /* reserved jobs, by deadline */
    struct timer timer;
    union {
        nanos wait_deadline; /* while waiting */
        struct task *task;   /* while busy */
    };
    uint32_t watch_count;
    bool is_waiting, is_busy, is_producer, is_worker;
};

/* Uses and watches the default tube. NULL if memory ran out. */
struct client *client_open(struct engine *engine, void *owner);
/* Its jobs go back, and a task that it started runs on. The engine frees the client. */
void client_close(struct engine *engine, struct client *client);

enum result client_use(struct engine *engine, struct client *client, struct text name);
enum result client_watch(struct engine *engine, struct client *client, struct text name);
/* RESULT_REFUSED for the last watched tube. */
enum result client_ignore(struct engine *engine, struct client *client, struct text name);

/* A put has two steps, with the body arriving in between. The first is job_new, after checking the
 * memory limit. */
struct job *client_begin_put(struct engine *engine, struct client *client, uint32_t size);

/* Frees a job whose whole body came in vain. That uses up an id, as it does in beanstalkd. */
void client_cancel_put(struct engine *engine, struct job *job);

struct put_outcome {
    uint64_t id;          /* of the new job, or of the one that it repeats */
    bool repeats_key;     /* and then: */
    enum job_state state; /* of the earlier job; JOB_DETACHED if it was deleted */
};

/* Takes over the job, whatever the result. */
enum result client_put(struct engine *engine, struct client *client, struct job *job,
                       struct put_outcome *outcome);

/* `timeout` is 0 not to wait, or NEVER. */
enum result client_reserve(struct engine *engine, struct client *client, nanos timeout,
                           struct job **job);
/* Ends a wait with RESULT_TIMED_OUT, if there is one. */
void client_stop_waiting(struct engine *engine, struct client *client);
enum result client_reserve_job(struct engine *engine, struct client *client, uint64_t id,
                               struct job **job);

enum result client_delete(struct engine *engine, struct client *client, uint64_t id);
enum result client_release(struct engine *engine, struct client *client, uint64_t id,
                           uint32_t priority, nanos delay);
enum result client_bury(struct engine *engine, struct client *client, uint64_t id,
                        uint32_t priority);
enum result client_touch(struct engine *engine, struct client *client, uint64_t id);
