/* The two clocks, and arithmetic on times. */
#pragma once

#include "base/minmax.h"

/* A duration, or an instant on one of the two clocks below. */
typedef uint64_t nanos;

#define MICROSECOND ((nanos)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

/* The monotonic clock starts here, so that instants from before the machine booted, such as the
 * birth of a restored job, are still positive. */
#define CLOCK_ORIGIN ((nanos)1 << 62)
/* Every instant but NEVER is before this. */
#define CLOCK_LIMIT (3 * CLOCK_ORIGIN)

/* The monotonic clock, on which everything in a running server is timed. */
nanos clock_now(void);

/* Time since 1970, for what must mean the same after a restart. It can jump. */
nanos clock_wall(void);

static inline nanos earliest(nanos a, nanos b)
{
    return min(a, b);
}

static inline nanos latest(nanos a, nanos b)
{
    return max(a, b);
}

/* Zero if `to` is not after `from`. */
static inline nanos elapsed(nanos from, nanos to)
{
    return saturating_sub(to, from);
}

/* Whole seconds, where some time always counts as having passed: 9 right after setting 10. */
static inline uint64_t seconds_left(nanos now, nanos deadline)
{
    return elapsed(now + 1, deadline) / SECOND;
}
