#include "wal/io_thread.h"

#include "system/semaphore.h"
#include "system/thread.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

struct io_thread {
    pthread_t id;
    struct system_semaphore *started, *ended;
    void (*run)(void *request); /* NULL while it is not busy */
    void *request;
    void (*wake)(void *context);
    void *context;
};

static void *serve(void *argument)
{
    struct io_thread *thread = argument;
    for (;;) {
        system_semaphore_wait(thread->started);
        if (!thread->run)
            return NULL;
        thread->run(thread->request);
        system_semaphore_post(thread->ended);
        thread->wake(thread->context);
    }
}

static void discard(struct io_thread *thread)
{
    system_semaphore_free(thread->started);
    system_semaphore_free(thread->ended);
    free(thread);
}

struct io_thread *io_thread_new(void (*wake)(void *context), void *context)
{
    struct io_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (struct io_thread){.wake = wake, .context = context};
    thread->started = system_semaphore_new();
    thread->ended = system_semaphore_new();
    if (!thread->started || !thread->ended ||
        system_thread_start(&thread->id, serve, thread) != 0) {
        discard(thread);
        return NULL;
    }
    return thread;
}

void io_thread_free(struct io_thread *thread)
{
    if (!thread)
        return;
    io_thread_start(thread, NULL, NULL);
    pthread_join(thread->id, NULL);
    discard(thread);
}

void io_thread_start(struct io_thread *thread, void (*run)(void *request), void *request)
{
    assert(!thread->run);
    thread->run = run;
    thread->request = request;
    system_semaphore_post(thread->started);
}

bool io_thread_is_busy(const struct io_thread *thread)
{
    return thread->run;
}

bool io_thread_collect(struct io_thread *thread, bool wait)
{
    if (!thread->run)
        return false;
    if (wait)
        system_semaphore_wait(thread->ended);
    else if (!system_semaphore_try(thread->ended))
        return false;
    thread->run = NULL;
    return true;
}

nanos io_thread_yield(void)
{
    nanos started = clock_now();
    sched_yield();
    return clock_now() - started;
}
