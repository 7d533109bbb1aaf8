/* Prints a table for each row, and holds its figures against the goals. */
#pragma once

#include "trial.h"

/* One line of a table. */
struct result {
    struct contender contender;
    struct outcome outcome;
};

/* All zeros before the first row. */
struct tally {
    unsigned met, missed, unmeasured;
    /* Trials of our own server that went wrong. */
    unsigned failed;
};

void report_title(const struct row *row, unsigned rounds);
/* The first result is the one that the goals are about. */
void report_results(const struct row *row, const struct result *results, size_t count,
                    struct tally *tally);
void report_tally(const struct tally *tally);
