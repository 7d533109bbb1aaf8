/* A bystander on its own thread, which sends a trivial command every half millisecond. Its wait
 * ends when the kernel receives the reply, so a busy generator does not add to it. */
#pragma once

#include "wire.h"

struct probe;

/* `address` is plain TCP. */
struct probe *probe_start(const struct address *address);
/* Returns the longest wait in seconds, and frees the probe. */
double probe_stop(struct probe *probe);
