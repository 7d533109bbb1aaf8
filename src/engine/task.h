/* Work on many of a tube's jobs, done a slice at a time. */
#pragma once

#include "engine/client.h"
#include "mark.h"

struct task_plan {
    struct tube *tube;
    struct tube *target; /* passed to `visit`; may be NULL */
    unsigned states;     /* a bit for each state to go through */
    uint64_t bound;
    /* Anything but RESULT_OK ends the task. */
    enum result (*visit)(struct engine *engine, struct job *job, struct tube *target);
    void (*finish)(struct engine *engine, struct tube *tube, enum result result); /* optional */
};

struct task {
    struct task_plan plan;
    struct client *client; /* NULL once it has closed */
    struct timer timer;
    uint64_t count;
    uint64_t first_new_id;

    enum job_state state; /* that it is going through */
    bool from_head;       /* taking the head of the queue each time, not following the marks */
    struct mark cursor, end;
};

/* Holds the plan's tubes until the task ends. NULL if memory ran out. */
struct task *task_new(struct engine *engine, struct client *client, const struct task_plan *plan);
/* Runs the first slice, and returns RESULT_PENDING. */
enum result task_start(struct engine *engine, struct task *task);
/* Instead of starting it: ends the task with `result`, and returns RESULT_PENDING. */
enum result task_fail(struct engine *engine, struct task *task, enum result result);
