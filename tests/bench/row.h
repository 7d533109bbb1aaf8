/* A row of the benchmark: what is done to which kind of server, and what the figures should be. */
#pragma once

#include "plan.h"
#include "server.h"

/* In seconds, bytes, or things a second. More is better only for RATE. */
enum figure {
    RATE,
    ELAPSED,
    P50,
    P99,
    P999,
    CPU_EACH,
    PEAK_MEMORY,
    BYTES_EACH,
    WORST_WAIT,
    PEAK_DISK,
    LIVE_DATA,
    FIGURES
};

struct goal {
    enum figure figure;
    /* A least rate, or the most of anything else; 0 for no goal. */
    double limit;
    /* Whose figure the limit is a multiple of; OURS if it stands by itself. */
    enum role times;
};

enum { GOAL_LIMIT = 2, DEFAULT_BODY_SIZE = 200 };

struct trial;

struct row {
    const char *name, *title;
    void (*scenario)(struct trial *trial);
    /* The scenario says what it makes of these three. */
    struct plan plan;
    unsigned count;
    const char *command;
    /* 0 for the default. */
    size_t body_size;

    struct setup setup;
    /* What `set-policy default` is sent first. */
    const char *policy;
    /* A command that the server must know. */
    const char *needs;
    /* The generator sleeps between replies instead of polling. */
    bool sleeps;

    /* Whether our server also runs it with --no-spin; and whether no other server runs it. */
    bool with_no_spin, ours_only;
    /* The names of rows that run in turn with this one, for comparison: by our server, and by the
     * floor, which can run only rows of puts, reserves and deletes. */
    const char *control, *floor;
    /* One round, unless more are asked for. */
    bool slow;
    /* Runs with a tenth of `count` first. */
    bool grows;

    struct goal goals[GOAL_LIMIT];
};

struct group {
    const char *name;
    /* Ends with a row that has no name. */
    const struct row *rows;
    bool only_on_request;
};

/* Ends with a group that has no name. */
extern const struct group groups[];
