/* A counting semaphore between threads. macOS declares those of POSIX, but does not have them. */
#pragma once

#include <stdbool.h>

/* Starts at zero. NULL if memory ran out. */
struct system_semaphore *system_semaphore_new(void);
/* Takes NULL too. */
void system_semaphore_free(struct system_semaphore *semaphore);

void system_semaphore_post(struct system_semaphore *semaphore);
void system_semaphore_wait(struct system_semaphore *semaphore);
/* False if it is at zero. */
bool system_semaphore_try(struct system_semaphore *semaphore);
