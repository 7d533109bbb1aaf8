/* Every statistic, with its name and meaning, for `stats` and `stats-tube` and for metrics. */
#pragma once

#include "protocol/service.h"

enum statistic_kind {
    STATISTIC_GAUGE,
    STATISTIC_COUNTER,
    STATISTIC_CPU_TIME, /* a counter, in nanos */
    STATISTIC_FLAG,     /* 0 or 1 */
    STATISTIC_WORD,     /* a string that needs no quotes */
    STATISTIC_STRING,
};

struct statistic {
    struct text key;
    enum statistic_kind kind;
    union {
        uint64_t number;
        const char *string;
    };
    const char *help;
};

enum { STATISTICS_MAX = 64 };

/* Both fill `rows`, always with the same keys in the same order, and return how many there are. */
size_t statistics_of_server(const struct service *service, struct statistic rows[STATISTICS_MAX]);
size_t statistics_of_tube(const struct engine *engine, const struct tube *tube,
                          struct statistic rows[STATISTICS_MAX]);
/* The number in one of a tube's rows. */
uint64_t statistic_of_tube(const struct engine *engine, const struct tube *tube, size_t index);
