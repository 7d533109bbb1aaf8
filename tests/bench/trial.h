/* One run of one row against one fresh server, in a process and a directory of its own. */
#pragma once

#include "load.h"
#include "row.h"

struct settings {
    /* How long a row with no end of its own is measured. */
    double seconds;
    /* Where trials make their directories. */
    const char *scratch;
    const char *ctl;
    /* The script that runs scratch databases. */
    const char *postgres;
    struct cores cores;
};

struct outcome {
    enum { MEASURED, UNAVAILABLE, TOO_SLOW, FAILED } status;
    /* Why nothing was measured. */
    char reason[160];
    /* NAN for those that the row does not give. */
    double figures[FIGURES];
};

struct outcome trial_run(const struct row *row, const struct contender *contender,
                         const struct settings *settings);

/* What a scenario works with. */
struct trial {
    const struct row *row;
    const struct settings *settings;
    struct server server;
    struct load load;
    /* A spare connection. */
    struct wire talk;
    double *figures;

    /* For the failover rows: see cluster.h. */
    struct server partner;
    pid_t databases[2];
    const char *database_port;

    struct probe *probe;
    double started_at, cpu_at_start;
};

/* Starts the clock, and forgets the commands so far. */
void trial_begin(struct trial *trial);
/* Stops the clock and sets the figures, with a rate that counts commands. */
void trial_end(struct trial *trial);
/* The same, with a rate that counts `things`; also sets ELAPSED. */
void trial_end_counting(struct trial *trial, double things);
/* Warms up, then measures the crews at work for the usual time. */
void trial_measure(struct trial *trial);
/* From now until it is stopped or the scenario returns, a probe finds WORST_WAIT. */
void trial_probe(struct trial *trial);
void trial_stop_probe(struct trial *trial);
/* Fails the trial unless that number in `stats` is `expected`. */
void trial_expect(struct trial *trial, const char *key, uint64_t expected);
