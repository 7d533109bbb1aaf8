/* The Linux side of system/semaphore.h. */
#include "system/semaphore.h"

#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

struct system_semaphore {
    sem_t count;
};

struct system_semaphore *system_semaphore_new(void)
{
    struct system_semaphore *semaphore = malloc(sizeof *semaphore);
    if (semaphore)
        sem_init(&semaphore->count, 0, 0);
    return semaphore;
}

void system_semaphore_free(struct system_semaphore *semaphore)
{
    if (semaphore)
        sem_destroy(&semaphore->count);
    free(semaphore);
}

void system_semaphore_post(struct system_semaphore *semaphore)
{
    sem_post(&semaphore->count);
}

void system_semaphore_wait(struct system_semaphore *semaphore)
{
    TEMP_FAILURE_RETRY(sem_wait(&semaphore->count));
}

bool system_semaphore_try(struct system_semaphore *semaphore)
{
    return sem_trywait(&semaphore->count) == 0;
}
