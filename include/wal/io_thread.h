/* A thread that waits for I/O in the loop's place, one request at a time. The crash simulator
 * links its own. From io_thread_start until io_thread_collect, the request is the thread's. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* `wake` is called on the thread after each request. NULL if there is no thread to be had. */
struct io_thread *io_thread_new(void (*wake)(void *context), void *context);
/* It must not be busy. Takes NULL. */
void io_thread_free(struct io_thread *thread);

/* It must not be busy. */
void io_thread_start(struct io_thread *thread, void (*run)(void *request), void *request);
bool io_thread_is_busy(const struct io_thread *thread);

/* True, once, for each request that has ended. With `wait`, it waits for one that has not. */
bool io_thread_collect(struct io_thread *thread, bool wait);

/* For a loop that polls: lets a thread run that may be waiting for this very processor. Returns how
 * long it took to get that back. */
nanos io_thread_yield(void);
