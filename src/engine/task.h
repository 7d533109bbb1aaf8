/* Work that may be too long for one turn, done a slice at a time. */
#pragma once

#include "engine/client.h"

struct task;

struct task_type {
    /* Does a slice. RESULT_PENDING if there is more. */
    enum result (*step)(struct engine *engine, struct task *task);
    /* Answers the client if there is one, calls task_close, and frees the task. `result` is
     * RESULT_PENDING if the engine is being freed. */
    void (*end)(struct engine *engine, struct task *task, enum result result);
};

struct task {
    const struct task_type *type;
    struct client *client; /* NULL if it has closed, or there is none */
    struct timer timer;
    struct list link; /* in the engine's `tasks` */
    nanos resume_at;  /* a step may set this, to put off the next */
    struct task_pace pace;
};

/* False if memory ran out. */
bool task_open(struct engine *engine, struct task *task, const struct task_type *type);
void task_close(struct engine *engine, struct task *task);

/* The client, which may be NULL, is busy until the task ends. */
void task_assign(struct task *task, struct client *client);

/* Runs a slice now, or at the next tick. The rest follow by themselves. */
void task_run(struct engine *engine, struct task *task);
void task_resume(struct engine *engine, struct task *task);

/* These go around each slice of long work. If the work is too far ahead of the log, the first sets
 * the timer to look again, and returns false. */
bool task_begin_slice(struct engine *engine, struct timer *timer, struct task_pace *pace);
void task_end_slice(const struct engine *engine, struct task_pace *pace);
