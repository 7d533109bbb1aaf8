/* Shows untrusted bytes: what the locale cannot print, or what could steer a terminal, is written
 * as \n, \t or \x1b. */
#pragma once

#include "base/text.h"

#include <stdio.h>

/* How many columns the text takes on one line; it stops counting once past `limit`. */
size_t escape_width(struct text text, size_t limit);

/* Prints it on one line, ending in "..." if it takes more than `limit` columns. */
void escape_print(FILE *file, struct text text, size_t limit);

/* Prints it whole, keeping line feeds and tabs, and ends the last line. */
void escape_print_lines(FILE *file, struct text text);
