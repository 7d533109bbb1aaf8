/* Comparisons of sizes, counts and ids. For times, see clock.h. */
#pragma once

#include <stdint.h>

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* By how much `amount` exceeds `limit`; zero if it does not. */
static inline uint64_t excess_over(uint64_t limit, uint64_t amount)
{
    return amount > limit ? amount - limit : 0;
}
