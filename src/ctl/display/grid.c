/* Prints JSON values as aligned tables. */
#include "grid.h"

#include "../util/json.h"
#include "escape.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { GAP = 2, EXCERPT_MAX = 40, CELL_SIZE = 256, PREVIEW_MIN = 16, PREVIEW_DEFAULT = 60 };

struct screen screen_measure(void)
{
    struct winsize size;
    const char *terminal = getenv("TERM"), *no_color = getenv("NO_COLOR");

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return (struct screen){0};
    return (struct screen){
        .width = size.ws_col ? size.ws_col : 80,
        .height = size.ws_row ? size.ws_row : 24,
        .styled = terminal && strcmp(terminal, "dumb") != 0 && !(no_color && *no_color),
    };
}

static struct text scalar_text(const json_t *value, char cell[static CELL_SIZE])
{
    if (json_is_string(value))
        return json_text(value);
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        *number_write(cell, (uint64_t)json_integer_value(value)) = '\0';
    else if (json_is_number(value))
        snprintf(cell, CELL_SIZE, "%.15g", json_number_value(value));
    else
        return text_of(json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "-");
    return text_of(cell);
}

/* The first few items, with commas between. */
static struct text list_text(const json_t *list, char cell[static CELL_SIZE])
{
    enum { ENOUGH = 24 };
    size_t length = 0;

    for (size_t i = 0, count = json_array_size(list); i < count; i++) {
        char scratch[CELL_SIZE];
        if (length > ENOUGH) {
            snprintf(cell + length, CELL_SIZE - length, ",...");
            break;
        }
        struct text item = scalar_text(json_array_get(list, i), scratch);
        snprintf(cell + length, CELL_SIZE - length, "%s%.*s", i ? "," : "", TEXT_ARGS(item));
        length = strlen(cell);
    }
    return text_of(length > 0 ? cell : "-");
}

/* A title if `row` is NULL. */
static struct text cell_text(const struct column *column, const json_t *row,
                             char cell[static CELL_SIZE])
{
    const json_t *value = json_object_get(row, column->key);

    if (!row)
        return text_of(column->title);
    if (column->kind == COLUMN_SECONDS && json_is_number(value))
        return text_of(duration_format(cell, json_duration(value)));
    return json_is_array(value) ? list_text(value, cell) : scalar_text(value, cell);
}

/* 0 for a column to leave out. */
static size_t widest(const struct column *column, const json_t *rows)
{
    bool shown = column->kind != COLUMN_OPTIONAL && column->kind != COLUMN_EXCERPT;
    size_t width = strlen(column->title);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        char cell[CELL_SIZE];
        const json_t *row = json_array_get(rows, i);
        shown = shown || json_object_get(row, column->key);
        width = max(width, escape_width(cell_text(column, row, cell), CELL_SIZE));
    }
    return !shown ? 0 : column->kind == COLUMN_EXCERPT ? min(width, EXCERPT_MAX) : width;
}

static void print_row(FILE *file, const struct column *columns, const size_t *widths,
                      const json_t *row)
{
    size_t pending = 0; /* spaces, which are not written at the end of a line */

    for (size_t i = 0; columns[i].title; i++) {
        if (widths[i] == 0)
            continue;
        char cell[CELL_SIZE];
        struct text text = cell_text(&columns[i], row, cell);
        size_t padding = saturating_sub(widths[i], escape_width(text, widths[i]));
        bool to_right = columns[i].kind == COLUMN_NUMBER || columns[i].kind == COLUMN_SECONDS;

        fprintf(file, "%*s", (int)(pending + (to_right ? padding : 0)), "");
        escape_print(file, text, widths[i]);
        pending = GAP + (to_right ? 0 : padding);
    }
}

/* Returns whether a column is now shown that was not before. */
static bool fit_columns(struct grid *grid, const json_t *rows)
{
    size_t used = 0, room = grid->screen.width;
    bool added = false;

    for (size_t i = 0; grid->columns[i].title; i++) {
        assert(i < COLUMNS_MAX);
        size_t *width = &grid->widths[i], before = *width;
        if (grid->columns[i].kind != COLUMN_PREVIEW)
            *width = max(*width, widest(&grid->columns[i], rows));
        else
            *width = room == 0 ? PREVIEW_DEFAULT : max(saturating_sub(room, used), PREVIEW_MIN);
        added |= before == 0 && *width > 0;
        used += *width > 0 ? *width + GAP : 0;
    }
    return added;
}

void grid_print(FILE *file, struct grid *grid, const json_t *rows)
{
    if (fit_columns(grid, rows)) {
        fputs(grid->screen.styled ? "\033[1m" : "", file);
        print_row(file, grid->columns, grid->widths, NULL);
        fputs(grid->screen.styled ? "\033[m\n" : "\n", file);
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        print_row(file, grid->columns, grid->widths, json_array_get(rows, i));
        fputc('\n', file);
    }
}

void grid_print_fields(FILE *file, json_t *object)
{
    const char *key;
    json_t *value;
    size_t width = 0;

    json_object_foreach (object, key, value)
        width = max(width, escape_width(text_of(key), CELL_SIZE));
    json_object_foreach (object, key, value) {
        char cell[CELL_SIZE];
        escape_print(file, text_of(key), width);
        fprintf(file, "%*s", (int)(width + GAP - escape_width(text_of(key), CELL_SIZE)), "");
        escape_print(file, scalar_text(value, cell), CELL_SIZE);
        fputc('\n', file);
    }
}
