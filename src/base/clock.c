#include "base/clock.h"

#include <time.h>

static nanos read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (nanos)time.tv_sec * SECOND + (nanos)time.tv_nsec;
}

nanos clock_now(void)
{
    return CLOCK_ORIGIN + read_clock(CLOCK_MONOTONIC);
}

nanos clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}
