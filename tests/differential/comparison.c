#include "comparison.h"

#include <stdlib.h>

enum { DEFAULT_SEEDS = 20 };

/* Values that depend on the process or the moment. */
static const char *const incomparable[] = {
    "pid: ", "version: ",   "rusage-",           "uptime: ", "binlog-max-size: ",
    "age: ", "time-left: ", "pause-time-left: ",
};

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *without_incomparable_value(char *line)
{
    for (int i = 0; i < ROWS(incomparable); i++)
        if (test_starts_with(line, incomparable[i]))
            line[strcspn(line, ":")] = '\0';
    return line;
}

/* Lists are sorted, since the reference reorders them on removal. `stats` ends at `draining`:
 * what follows describes the host, or is an addition. */
const char *comparable(const char *reply)
{
    if (!test_starts_with(reply, "OK "))
        return reply;

    char *lines[64], *rest = test_format("%s", strchr(reply, '\n'));
    int count = 0;
    for (char *line; count < ROWS(lines) && (line = strtok_r(rest, "\n", &rest));) {
        lines[count++] = without_incomparable_value(line);
        if (test_starts_with(line, "draining: "))
            break;
    }
    if (strstr(reply, "\n- "))
        qsort(lines, count, sizeof *lines, by_text);

    char *text = test_keep(calloc(strlen(reply) + 1, 1)), *end = text;
    for (int i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, lines[i]), "\n");
    return text;
}

int seed_count(void)
{
    const char *seeds = getenv("SEEDS");

    return seeds && *seeds ? (int)strtol(seeds, NULL, 10) : DEFAULT_SEEDS;
}
