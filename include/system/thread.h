/* Threads that work beside a program's main one. */
#pragma once

#include <pthread.h>

/* pthread_create, for a thread that has a small stack and leaves all signals to others. */
int system_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
