/* The whole terminal, for a live view: keys arrive as they are pressed, and the screen is put back
 * afterwards. */
#pragma once

#include "base/clock.h"
#include "base/text.h"
#include "grid.h"

#include <termios.h>

enum key { KEY_NONE, KEY_QUIT, KEY_SORT, KEY_UP, KEY_DOWN, KEY_PAGE_UP, KEY_PAGE_DOWN };

struct terminal {
    struct termios saved;
    int signals;
};

/* False, with nothing changed, unless standard input and output are a capable terminal. */
bool terminal_enter(struct terminal *terminal);
void terminal_leave(struct terminal *terminal);

/* Waits for a key; a signal to end reads as KEY_QUIT. Also returns when the window changes size. */
enum key terminal_wait(struct terminal *terminal, nanos timeout);

/* Replaces the screen with as much of these lines as fits, and a footer. */
void terminal_draw(struct screen screen, struct text lines, const char *footer);
