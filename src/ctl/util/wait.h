/* Waiting for descriptors and signals. */
#pragma once

#include "base/clock.h"
#include "system/process.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

/* A timeout as poll takes it. */
int poll_timeout(nanos timeout);

static inline void sleep_for(nanos duration)
{
    poll(NULL, 0, poll_timeout(duration));
}

/* Waits for any of the poll events. False with ETIMEDOUT in errno, or with EINTR after a handled
 * signal or if `interrupt`, a descriptor or -1, is readable instead. */
bool descriptor_wait_unless(int fd, short events, nanos timeout, int interrupt);

static inline bool descriptor_wait(int fd, short events, nanos timeout)
{
    return descriptor_wait_unless(fd, events, timeout, -1);
}

/* The signals that ask a program to end. */
#define STOP_SIGNALS SIGINT, SIGTERM, SIGHUP

/* Blocks the signals in this list, which ends with 0, and returns a descriptor that is readable
 * while one is pending. A signal that is ignored, as under nohup, stays ignored. */
int signals_catch(const int *signals);
/* Unblocks every signal, so that one that was not taken now has its usual effect. */
void signals_release(int fd);
