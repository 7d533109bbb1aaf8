/* A thread that waits for the disk in the loop's place, one task at a time. The crash simulator
 * links its own. From helper_start until helper_collect, the task's data is the thread's. */
#pragma once

#include <stdbool.h>

/* `wake` is called on the thread after each task. NULL if there is no thread to be had. */
struct helper *helper_new(void (*wake)(void *context), void *context);
/* It must not be busy. Takes NULL. */
void helper_free(struct helper *helper);

/* It must not be busy. */
void helper_start(struct helper *helper, void (*task)(void *data), void *data);
bool helper_is_busy(const struct helper *helper);

/* True, once, for each task that has ended. With `wait`, it waits for one that has not. */
bool helper_collect(struct helper *helper, bool wait);
