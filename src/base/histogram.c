#include "base/histogram.h"

const nanos histogram_bounds[HISTOGRAM_BUCKETS] = {
    100 * MICROSECOND,
    250 * MICROSECOND,
    500 * MICROSECOND,
    MILLISECOND,
    2500 * MICROSECOND,
    5 * MILLISECOND,
    10 * MILLISECOND,
    25 * MILLISECOND,
    50 * MILLISECOND,
    100 * MILLISECOND,
    250 * MILLISECOND,
    500 * MILLISECOND,
    SECOND,
    2500 * MILLISECOND,
    5 * SECOND,
    10 * SECOND,
    30 * SECOND,
    60 * SECOND,
    300 * SECOND,
    900 * SECOND,
    3600 * SECOND,
    NEVER,
};

void histogram_add(struct histogram *histogram, nanos duration)
{
    int bucket = 0;
    while (duration > histogram_bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->total_nanos += (double)duration;
}
