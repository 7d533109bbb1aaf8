/* A histogram of waiting times, exact to about 2%. All zeros is an empty one. */
#pragma once

#include <stdint.h>

enum { LATENCY_STEP_BITS = 5, LATENCY_STEPS = 1 << LATENCY_STEP_BITS };

struct latency {
    uint64_t total;
    /* By nanoseconds: each power of two is cut into equal steps. */
    uint64_t counts[64 * LATENCY_STEPS];
};

void latency_add(struct latency *latency, double seconds, uint64_t count);
/* The wait that `share` of all waits do not exceed; NAN if there are none. */
double latency_quantile(const struct latency *latency, double share);
