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
        COLUMN_PREVIEW, /* text that is cut to what is left of the line; the last column */
    } kind;
};

struct screen {
    size_t width, height; /* 0 if standard output is not a terminal */
    bool styled;
};

struct screen screen_measure(void);

/* An array of objects, as aligned columns under a line of titles. */
void grid_print(FILE *file, struct screen screen, const struct column *columns, const json_t *rows);

/* An object, as a line for each key. */
void grid_print_fields(FILE *file, json_t *object);
