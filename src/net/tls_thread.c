#include "tls_thread.h"

#include "system/thread.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

struct tls_thread {
    struct ev_loop *loop;
    ev_async has_results;
    pthread_t id;

    pthread_mutex_t lock; /* guards the rest, and each task's `link` and `has_begun` */
    pthread_cond_t has_work;
    struct list waiting, done;
    bool is_stopping;
};

/* NULL once it is time to stop. */
static struct tls_task *await_task(struct tls_thread *thread)
{
    struct tls_task *task = NULL;

    pthread_mutex_lock(&thread->lock);
    while (list_is_empty(&thread->waiting) && !thread->is_stopping)
        pthread_cond_wait(&thread->has_work, &thread->lock);
    if (!list_is_empty(&thread->waiting)) {
        task = container_of(list_pop(&thread->waiting), struct tls_task, link);
        task->has_begun = true;
    }
    pthread_mutex_unlock(&thread->lock);
    return task;
}

static void *run_tasks(void *argument)
{
    struct tls_thread *thread = argument;

    for (struct tls_task *task; (task = await_task(thread));) {
        task->run(task);
        pthread_mutex_lock(&thread->lock);
        list_append(&thread->done, &task->link);
        pthread_mutex_unlock(&thread->lock);
        ev_async_send(thread->loop, &thread->has_results);
        sched_yield(); /* the loop may be waiting for this very CPU */
    }
    return NULL;
}

static void finish_tasks(struct tls_thread *thread)
{
    struct list done;

    list_init(&done);
    pthread_mutex_lock(&thread->lock);
    list_append_all(&done, &thread->done);
    pthread_mutex_unlock(&thread->lock);
    for (struct list *link; (link = list_pop(&done));) {
        struct tls_task *task = container_of(link, struct tls_task, link);
        task->finish(task);
    }
}

static void on_results(struct ev_loop *loop, ev_async *watcher, int events)
{
    finish_tasks(container_of(watcher, struct tls_thread, has_results));
}

static void discard(struct tls_thread *thread)
{
    ev_async_stop(thread->loop, &thread->has_results);
    pthread_cond_destroy(&thread->has_work);
    pthread_mutex_destroy(&thread->lock);
    free(thread);
}

struct tls_thread *tls_thread_start(struct ev_loop *loop)
{
    struct tls_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;

    *thread = (struct tls_thread){
        .loop = loop, .lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};
    list_init(&thread->waiting);
    list_init(&thread->done);
    ev_async_init(&thread->has_results, on_results);
    ev_async_start(loop, &thread->has_results);

    int error = system_thread_start(&thread->id, run_tasks, thread);
    if (!error)
        return thread;
    discard(thread);
    errno = error;
    return NULL;
}

void tls_thread_stop(struct tls_thread *thread)
{
    pthread_mutex_lock(&thread->lock);
    thread->is_stopping = true;
    pthread_mutex_unlock(&thread->lock);
    pthread_cond_signal(&thread->has_work);
    pthread_join(thread->id, NULL);
    finish_tasks(thread);
    discard(thread);
}

void tls_thread_submit(struct tls_thread *thread, struct tls_task *task, bool is_urgent)
{
    pthread_mutex_lock(&thread->lock);
    task->has_begun = false;
    list_insert_after(is_urgent ? &thread->waiting : thread->waiting.previous, &task->link);
    pthread_mutex_unlock(&thread->lock);
    pthread_cond_signal(&thread->has_work);
}

bool tls_thread_withdraw(struct tls_thread *thread, struct tls_task *task)
{
    pthread_mutex_lock(&thread->lock);
    bool is_waiting = !task->has_begun;
    if (is_waiting)
        list_remove(&task->link);
    pthread_mutex_unlock(&thread->lock);
    return is_waiting;
}
