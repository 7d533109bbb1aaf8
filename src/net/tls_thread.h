/* A thread for the slow parts of TLS: one signature can take 10 ms, and cannot be interrupted.
 *
 * The loop submits a task, and leaves whatever the task works on alone until its `finish` is
 * called. The thread touches no socket and no memory of the engine's. */
#pragma once

#include "base/list.h"

#include <ev.h>

struct tls_task {
    void (*run)(struct tls_task *task);    /* on the thread */
    void (*finish)(struct tls_task *task); /* afterwards, in the loop */

    /* The rest is tls_thread.c's. */
    struct list link;
    bool has_begun;
};

/* NULL, with errno set, on failure. */
struct tls_thread *tls_thread_start(struct ev_loop *loop);
/* Runs and finishes the tasks that are left. */
void tls_thread_stop(struct tls_thread *thread);

/* An urgent task goes ahead of those that are waiting. */
void tls_thread_submit(struct tls_thread *thread, struct tls_task *task, bool is_urgent);
/* Takes a task back, unless it has begun: then this is false, and its `finish` is still to come. */
bool tls_thread_withdraw(struct tls_thread *thread, struct tls_task *task);
