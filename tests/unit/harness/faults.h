/* Makes allocations fail on demand. */
#pragma once

#include "base/memory.h"

/* Lets `successes` allocations from `memory` through, and fails the next `failures`. */
void faults_start(const struct memory *memory, int successes, int failures);

/* Returns whether any allocation was failed. */
bool faults_stop(void);
