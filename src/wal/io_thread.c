#include "wal/io_thread.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { STACK_SIZE = 512 * 1024 };

struct io_thread {
    pthread_t id;
    sem_t started, ended;
    void (*run)(void *request); /* NULL while it is not busy */
    void *request;
    void (*wake)(void *context);
    void *context;
};

static void await(sem_t *semaphore)
{
    TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

static void *serve(void *argument)
{
    struct io_thread *thread = argument;
    for (await(&thread->started); thread->run; await(&thread->started)) {
        thread->run(thread->request);
        sem_post(&thread->ended);
        thread->wake(thread->context);
    }
    return NULL;
}

struct io_thread *io_thread_new(void (*wake)(void *context), void *context)
{
    struct io_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (struct io_thread){.wake = wake, .context = context};
    sem_init(&thread->started, 0, 0);
    sem_init(&thread->ended, 0, 0);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);

    /* Signals are for the loop's thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread->id, &attributes, serve, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);

    if (error) {
        free(thread);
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
    sem_destroy(&thread->started);
    sem_destroy(&thread->ended);
    free(thread);
}

void io_thread_start(struct io_thread *thread, void (*run)(void *request), void *request)
{
    assert(!thread->run);
    thread->run = run;
    thread->request = request;
    sem_post(&thread->started);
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
        await(&thread->ended);
    else if (sem_trywait(&thread->ended) != 0)
        return false;
    thread->run = NULL;
    return true;
}
