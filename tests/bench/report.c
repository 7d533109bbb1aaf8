#include "report.h"

#include <math.h>
#include <stdio.h>

enum { NAME_WIDTH = 18, COLUMN_WIDTH = 11 };

struct cell {
    char chars[40];
};

static struct cell show_count(double value)
{
    char digits[24];
    struct cell cell = {0};
    int length = snprintf(digits, sizeof digits, value < 100 ? "%.3g" : "%.0f", value);
    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && value >= 1000 && (length - from) % 3 == 0)
            cell.chars[to++] = ',';
        cell.chars[to++] = digits[from];
    }
    return cell;
}

/* In the first of the units, each a thousand of the one before, that needs three digits at most. */
static struct cell show_scaled(double value, const char *const units[4])
{
    struct cell cell;
    int unit = 0;
    for (; unit < 3 && value >= 999.5; unit++)
        value /= 1000;
    snprintf(cell.chars, sizeof cell.chars, "%.3g %s", value, units[unit]);
    return cell;
}

static struct cell show_time(double seconds)
{
    return show_scaled(seconds * 1e9, (const char *[]){"ns", "us", "ms", "s"});
}

static struct cell show_size(double bytes)
{
    return show_scaled(bytes, (const char *[]){"B", "kB", "MB", "GB"});
}

static const struct {
    const char *heading;
    struct cell (*show)(double value);
} columns[FIGURES] = {
    [RATE] = {"rate/s", show_count},
    [ELAPSED] = {"time", show_time},
    [P50] = {"p50", show_time},
    [P99] = {"p99", show_time},
    [P999] = {"p99.9", show_time},
    [CPU_EACH] = {"CPU each", show_time},
    [PEAK_MEMORY] = {"memory", show_size},
    [BYTES_EACH] = {"bytes each", show_count},
    [WORST_WAIT] = {"worst wait", show_time},
    [PEAK_DISK] = {"disk", show_size},
    [LIVE_DATA] = {"live bodies", show_size},
};

struct table {
    const struct result *results;
    size_t count;
};

static double figure_of(const struct result *result, enum figure figure)
{
    return result && result->outcome.status == MEASURED ? result->outcome.figures[figure] : NAN;
}

static const struct result *result_of(struct table table, enum role role)
{
    for (size_t i = 0; i < table.count; i++)
        if (table.results[i].contender.role == role)
            return &table.results[i];
    return NULL;
}

static double ratio_to(struct table table, enum role role, const struct result *result,
                       enum figure figure)
{
    return figure_of(result, figure) / figure_of(result_of(table, role), figure);
}

static bool has_column(struct table table, enum figure figure)
{
    for (size_t i = 0; i < table.count; i++)
        if (!isnan(figure_of(&table.results[i], figure)))
            return true;
    return false;
}

/* The figure that a row is about is followed by its ratio to Debian's. */
static bool has_ratio(struct table table, enum figure figure)
{
    return (figure == RATE || figure == BYTES_EACH) &&
           !isnan(figure_of(result_of(table, DEBIAN), figure));
}

static void print_cell(struct cell (*show)(double), double value)
{
    printf(" %*s", COLUMN_WIDTH, isnan(value) ? "-" : show(value).chars);
}

static void print_headings(struct table table)
{
    int indent = NAME_WIDTH + 2;
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        if (!has_column(table, figure))
            continue;
        printf(" %*s", indent + COLUMN_WIDTH, columns[figure].heading);
        indent = 0;
        if (has_ratio(table, figure))
            printf(" %*s", COLUMN_WIDTH, "x Debian");
    }
    if (!indent)
        putchar('\n');
}

static void print_result(struct table table, const struct result *result)
{
    static const char *const excuses[] = {
        [UNAVAILABLE] = "n/a", [TOO_SLOW] = "too slow", [FAILED] = "FAILED"};

    printf("  %-*.*s", NAME_WIDTH, NAME_WIDTH, result->contender.name);
    if (result->outcome.status != MEASURED) {
        printf(" %*s (%s)\n", COLUMN_WIDTH, excuses[result->outcome.status],
               result->outcome.reason);
        return;
    }
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        if (has_column(table, figure))
            print_cell(columns[figure].show, figure_of(result, figure));
        if (has_ratio(table, figure))
            print_cell(show_count, ratio_to(table, DEBIAN, result, figure));
    }
    putchar('\n');
}

static void print_goal(struct table table, const struct goal *goal, struct tally *tally)
{
    const struct result *ours = table.results, *other = result_of(table, goal->times);
    bool relative = goal->times != OURS;
    if (relative && !other)
        return;
    struct cell (*show)(double) = relative ? show_count : columns[goal->figure].show;
    double value =
        relative ? ratio_to(table, goal->times, ours, goal->figure) : figure_of(ours, goal->figure);

    printf("  goal: %s %s %s", columns[goal->figure].heading,
           goal->figure == RATE ? "at least" : "at most", show(goal->limit).chars);
    if (relative)
        printf(" x %s", other->contender.name);
    if (isnan(value)) {
        puts(": not measured");
        tally->unmeasured++;
        return;
    }

    bool met = goal->figure == RATE ? value >= goal->limit : value <= goal->limit;
    printf(": %s with %s\n", met ? "met" : "MISSED", show(value).chars);
    ++*(met ? &tally->met : &tally->missed);
}

void report_title(const struct row *row, unsigned rounds)
{
    printf("\n%s: ", row->name);
    if (row->grows)
        printf("%s ", show_count(row->count).chars);
    printf(rounds > 1 ? "%s (median of %u)\n" : "%s (%u round)\n", row->title, rounds);
}

void report_results(const struct row *row, const struct result *results, size_t count,
                    struct tally *tally)
{
    struct table table = {results, count};
    print_headings(table);
    for (size_t i = 0; i < count; i++)
        print_result(table, &results[i]);
    for (int i = 0; i < GOAL_LIMIT && row->goals[i].limit; i++)
        print_goal(table, &row->goals[i], tally);
    tally->failed += results->outcome.status == FAILED || results->outcome.status == TOO_SLOW;
}

void report_tally(const struct tally *tally)
{
    printf("\nGoals: %u met, %u missed, %u not measured.\n", tally->met, tally->missed,
           tally->unmeasured);
    if (tally->failed)
        printf("Rows that FAILED: %u.\n", tally->failed);
}
