/* Reads the shell's lines: on a terminal with editing, history and completion. */
#pragma once

#include "../client/client.h"

struct prompt;

/* Completion asks `client` for the names of tubes. */
struct prompt *prompt_open(struct client *client);
void prompt_close(struct prompt *prompt);

bool prompt_is_interactive(const struct prompt *prompt);

enum prompt_result { PROMPT_LINE, PROMPT_INTERRUPTED, PROMPT_END };

/* The line has no ending, and lasts until the next call. */
enum prompt_result prompt_read(struct prompt *prompt, const char *label, struct text *line);

/* Adds a line to the history, which is kept between sessions. */
void prompt_remember(struct prompt *prompt, struct text line);
