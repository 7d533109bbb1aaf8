/* How long things took, in fixed buckets. */
#pragma once

#include "base/clock.h"

enum { HISTOGRAM_BUCKETS = 22 };

/* The longest duration in each bucket. The last is NEVER. */
extern const nanos histogram_bounds[HISTOGRAM_BUCKETS];

/* All zero is an empty histogram. A duration counts in one bucket only. */
struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS];
    double total_nanos;
};

void histogram_add(struct histogram *histogram, nanos duration);
