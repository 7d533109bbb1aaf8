/* The POSIX side of system/semaphore.h. */
#include "system/semaphore.h"

#include <pthread.h>
#include <stdlib.h>

struct system_semaphore {
    pthread_mutex_t lock;
    pthread_cond_t posted;
    unsigned count;
};

struct system_semaphore *system_semaphore_new(void)
{
    struct system_semaphore *semaphore = calloc(1, sizeof *semaphore);

    if (semaphore && pthread_mutex_init(&semaphore->lock, NULL) == 0) {
        if (pthread_cond_init(&semaphore->posted, NULL) == 0)
            return semaphore;
        pthread_mutex_destroy(&semaphore->lock);
    }
    free(semaphore);
    return NULL;
}

void system_semaphore_free(struct system_semaphore *semaphore)
{
    if (!semaphore)
        return;
    pthread_cond_destroy(&semaphore->posted);
    pthread_mutex_destroy(&semaphore->lock);
    free(semaphore);
}

void system_semaphore_post(struct system_semaphore *semaphore)
{
    pthread_mutex_lock(&semaphore->lock);
    semaphore->count++;
    pthread_cond_signal(&semaphore->posted);
    pthread_mutex_unlock(&semaphore->lock);
}

static bool take(struct system_semaphore *semaphore, bool waits)
{
    pthread_mutex_lock(&semaphore->lock);
    while (waits && semaphore->count == 0)
        pthread_cond_wait(&semaphore->posted, &semaphore->lock);
    bool is_taken = semaphore->count > 0;
    semaphore->count -= is_taken;
    pthread_mutex_unlock(&semaphore->lock);
    return is_taken;
}

void system_semaphore_wait(struct system_semaphore *semaphore)
{
    take(semaphore, true);
}

bool system_semaphore_try(struct system_semaphore *semaphore)
{
    return take(semaphore, false);
}
