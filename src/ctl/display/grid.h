/* Lays JSON out for people. Every string passes through escape.h. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* A list of these ends with one that has no title. */
struct column {
    const char *title, *key;
    enum {
        COLUMN_TEXT,
        COLUMN_NUMBER,
        COLUMN_SECONDS,
        COLUMN_OPTIONAL, /* text, in a column that is left out while no row has it */
        COLUMN_EXCERPT,  /* the same, but cut short if it is long */
        COLUMN_PREVIEW,  /* text that is cut to what is left of the line; the last column */
    } kind;
};

struct screen {
    size_t width, height; /* 0 if standard output is not a terminal */
    bool styled;
};

struct screen screen_measure(void);

enum { COLUMNS_MAX = 16 };

/* A table that may be printed a part at a time. Its columns widen as the rows need. */
struct grid {
    const struct column *columns;
    struct screen screen;
    size_t widths[COLUMNS_MAX]; /* 0 for a column that is not shown yet */
};

/* Prints an array of objects as aligned columns, after a line of titles if any column is new. */
void grid_print(FILE *file, struct grid *grid, const json_t *rows);

/* An object, as a line for each key. */
void grid_print_fields(FILE *file, json_t *object);
