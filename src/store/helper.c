#include "helper.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { STACK_SIZE = 512 * 1024 };

struct helper {
    pthread_t thread;
    sem_t started, ended;
    void (*task)(void *data); /* NULL while it is not busy */
    void *data;
    void (*wake)(void *context);
    void *context;
};

static void await(sem_t *semaphore)
{
    TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

static void *serve(void *argument)
{
    struct helper *helper = argument;
    for (await(&helper->started); helper->task; await(&helper->started)) {
        helper->task(helper->data);
        sem_post(&helper->ended);
        helper->wake(helper->context);
    }
    return NULL;
}

struct helper *helper_new(void (*wake)(void *context), void *context)
{
    struct helper *helper = malloc(sizeof *helper);
    if (!helper)
        return NULL;
    *helper = (struct helper){.wake = wake, .context = context};
    sem_init(&helper->started, 0, 0);
    sem_init(&helper->ended, 0, 0);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);

    /* Signals are for the loop's thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&helper->thread, &attributes, serve, helper);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);

    if (error) {
        free(helper);
        return NULL;
    }
    return helper;
}

void helper_free(struct helper *helper)
{
    if (!helper)
        return;
    helper_start(helper, NULL, NULL);
    pthread_join(helper->thread, NULL);
    sem_destroy(&helper->started);
    sem_destroy(&helper->ended);
    free(helper);
}

void helper_start(struct helper *helper, void (*task)(void *data), void *data)
{
    assert(!helper->task);
    helper->task = task;
    helper->data = data;
    sem_post(&helper->started);
}

bool helper_is_busy(const struct helper *helper)
{
    return helper->task;
}

bool helper_collect(struct helper *helper, bool wait)
{
    if (!helper->task)
        return false;
    if (wait)
        await(&helper->ended);
    else if (sem_trywait(&helper->ended) != 0)
        return false;
    helper->task = NULL;
    return true;
}
