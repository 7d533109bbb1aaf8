#include "latency.h"

#include <math.h>

void latency_add(struct latency *latency, double seconds, uint64_t count)
{
    uint64_t nanoseconds = (uint64_t)fmax(seconds * 1e9, LATENCY_STEPS);
    int shift = 63 - __builtin_clzll(nanoseconds) - LATENCY_STEP_BITS;
    latency->counts[shift * LATENCY_STEPS + (nanoseconds >> shift) % LATENCY_STEPS] += count;
    latency->total += count;
}

double latency_quantile(const struct latency *latency, double share)
{
    uint64_t seen = 0;
    for (int i = 0; latency->total; i++) {
        seen += latency->counts[i];
        if ((double)seen >= share * (double)latency->total)
            return ldexp(LATENCY_STEPS + i % LATENCY_STEPS + 0.5, i / LATENCY_STEPS) * 1e-9;
    }
    return NAN;
}
