#include "exposition.h"

#include "engine/lanes.h"

#include <ctype.h>
#include <stdio.h>

#define NAMESPACE "beanstalkd_"

static const char *unit_of(struct text key)
{
    static const char *const units[][2] = {
        {"uptime", "_seconds"},          {"pause", "_seconds"},
        {"pause-time-left", "_seconds"}, {"rusage-utime", "_seconds"},
        {"rusage-stime", "_seconds"},    {"max-job-size", "_bytes"},
        {"binlog-max-size", "_bytes"},   {"memory-used", "_bytes"},
        {"max-memory", "_bytes"},
    };
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (text_equals(key, text_of(units[i][0])))
            return units[i][1];
    }
    return "";
}

static void write_name(char name[FAMILY_NAME_SIZE], const char *prefix, struct text key,
                       const char *suffix)
{
    snprintf(name, FAMILY_NAME_SIZE, "%s%.*s%s%s", prefix, (int)key.length, key.data, unit_of(key),
             suffix);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
}

struct family family_of_statistic(const char *prefix, const struct statistic *row)
{
    static const struct text total = TEXT("total-");
    bool counts = row->kind == STATISTIC_COUNTER || row->kind == STATISTIC_CPU_TIME;
    struct text key = text_after(row->key, text_starts_with(row->key, total) ? total.length : 0);
    struct family family = {.type = counts ? "counter" : "gauge", .help = row->help};

    write_name(family.name, prefix, key, counts ? "_total" : "");
    return family;
}

void expose_family(struct buffer *out, const struct family *family)
{
    buffer_printf(out, "# HELP " NAMESPACE "%s %s.\n# TYPE " NAMESPACE "%s %s\n", family->name,
                  family->help, family->name, family->type);
}

void expose_sample(struct buffer *out, const struct family *family, const char *suffix,
                   const struct tube *tube)
{
    buffer_add_string(out, NAMESPACE);
    buffer_add_string(out, family->name);
    buffer_add_string(out, suffix);
    if (tube) { /* whose name can hold nothing that needs escaping */
        buffer_add_string(out, "{tube=\"");
        buffer_add_text(out, tube_name(tube));
        if (lanes_parent(tube)) {
            buffer_add_string(out, "\",lane_of=\"");
            buffer_add_text(out, tube_name(lanes_parent(tube)));
        }
        buffer_add_string(out, "\"}");
    }
}

void expose_number(struct buffer *out, uint64_t value)
{
    buffer_add_string(out, " ");
    buffer_add_number(out, value);
    buffer_add_string(out, "\n");
}

void expose_seconds(struct buffer *out, double nanoseconds)
{
    if (nanoseconds > 0)
        buffer_printf(out, " %.6f\n", nanoseconds / SECOND);
    else
        expose_number(out, 0);
}

void expose_histogram(struct buffer *out, const struct family *family,
                      const struct histogram *histogram)
{
    uint64_t count = 0;

    expose_family(out, family);
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++) {
        expose_sample(out, family, "_bucket", NULL);
        if (histogram_bounds[i] == NEVER)
            buffer_add_string(out, "{le=\"+Inf\"}");
        else
            buffer_printf(out, "{le=\"%g\"}", (double)histogram_bounds[i] / SECOND);
        count += histogram->counts[i];
        expose_number(out, count);
    }
    expose_sample(out, family, "_sum", NULL);
    expose_seconds(out, histogram->total_nanos);
    expose_sample(out, family, "_count", NULL);
    expose_number(out, count);
}

/* One byte that is not UTF-8 would spoil the whole scrape, so only ASCII goes in. */
static void add_label_value(struct buffer *out, const char *value)
{
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            buffer_add_string(out, "\\");
        buffer_add(out, isprint((unsigned char)*value) ? value : "?", 1);
    }
}

void expose_info(struct buffer *out, const struct family *family, const struct statistic *rows,
                 size_t count)
{
    const char *separator = "{";

    expose_family(out, family);
    expose_sample(out, family, "", NULL);
    for (const struct statistic *row = rows; row < rows + count; row++) {
        if (!statistic_is_string(row))
            continue;
        char label[FAMILY_NAME_SIZE];
        write_name(label, separator, row->key, "=\"");
        buffer_add_string(out, label);
        add_label_value(out, row->string);
        separator = "\",";
    }
    buffer_add_string(out, "\"} 1\n");
}
