/* Writes metrics in Prometheus's text exposition format. */
#pragma once

#include "base/buffer.h"
#include "protocol/statistics.h"

enum { FAMILY_NAME_SIZE = 64 };

struct family {
    char name[FAMILY_NAME_SIZE]; /* after "beanstalkd_" */
    const char *type, *help;
};

/* Names a numeric statistic by Prometheus's conventions. */
struct family family_of_statistic(const char *prefix, const struct statistic *row);

/* Must come once, before the family's samples, with no other family's in between. */
void expose_family(struct buffer *out, const struct family *family);

/* Begins a sample, which one of the next two ends. `tube` may be NULL. */
void expose_sample(struct buffer *out, const struct family *family, const char *suffix,
                   const struct tube *tube);
void expose_number(struct buffer *out, uint64_t value);
void expose_seconds(struct buffer *out, double nanoseconds);

/* These write a whole family. */
void expose_histogram(struct buffer *out, const struct family *family,
                      const struct histogram *histogram);
/* One sample, with the rows that are strings for its labels. */
void expose_info(struct buffer *out, const struct family *family, const struct statistic *rows,
                 size_t count);

static inline bool statistic_is_string(const struct statistic *row)
{
    return row->kind == STATISTIC_WORD || row->kind == STATISTIC_STRING;
}
