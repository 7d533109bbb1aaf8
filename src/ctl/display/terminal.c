/* Full-screen mode: raw keys, signals and redrawing. */
#include "terminal.h"

#include "../util/value.h"
#include "../util/wait.h"

#include <stdlib.h>
#include <sys/select.h>
#include <unistd.h>

/* The alternate screen, with no cursor. */
#define ENTER "\033[?1049h\033[?25l"
#define LEAVE "\033[?25h\033[?1049l"

static const struct {
    const char *bytes;
    enum key key;
} keys[] = {
    {"q", KEY_QUIT},
    {"Q", KEY_QUIT},
    {"\004", KEY_QUIT},
    {"s", KEY_SORT},
    {"k", KEY_UP},
    {"j", KEY_DOWN},
    {"\033[A", KEY_UP},
    {"\033[B", KEY_DOWN},
    {"\033[5~", KEY_PAGE_UP},
    {"\033[6~", KEY_PAGE_DOWN},
    {" ", KEY_PAGE_DOWN},
};

static void enter_raw_mode(const struct terminal *terminal)
{
    struct termios raw = terminal->saved;

    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 0;
    raw.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    fputs(ENTER, stdout);
}

static void restore_screen(const struct terminal *terminal)
{
    fputs(LEAVE, stdout);
    fflush(stdout);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->saved);
}

bool terminal_enter(struct terminal *terminal)
{
    const char *kind = getenv("TERM");

    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &terminal->saved) != 0 || !kind ||
        strcmp(kind, "dumb") == 0)
        return false;
    terminal->signals = signals_catch((int[]){STOP_SIGNALS, SIGQUIT, SIGTSTP, SIGWINCH, 0});
    /* A frame that goes out in one piece does not flicker. */
    setvbuf(stdout, NULL, _IOFBF, 0);
    enter_raw_mode(terminal);
    return true;
}

void terminal_leave(struct terminal *terminal)
{
    restore_screen(terminal);
    system_signals_close(terminal->signals);
}

static enum key read_signal(const struct terminal *terminal)
{
    int signal = system_signals_take(terminal->signals);

    if (signal == 0 || signal == SIGWINCH)
        return KEY_NONE;
    if (signal != SIGTSTP)
        return KEY_QUIT;
    restore_screen(terminal);
    raise(SIGSTOP);
    enter_raw_mode(terminal);
    return KEY_NONE;
}

/* Reads for as long as the bytes are the start of a known key. */
static enum key read_key(void)
{
    char bytes[8];
    struct text typed = {bytes, 0};

    for (bool possible = true; possible && read(STDIN_FILENO, bytes + typed.length, 1) == 1;) {
        typed.length++;
        possible = false;
        for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
            if (text_is(typed, keys[i].bytes))
                return keys[i].key;
            possible |= text_starts_with(text_of(keys[i].bytes), typed);
        }
    }
    return KEY_NONE;
}

/* With select, since poll on macOS does not support terminals. */
enum key terminal_wait(struct terminal *terminal, nanos timeout)
{
    int milliseconds = poll_timeout(timeout);
    struct timeval limit = {milliseconds / 1000, milliseconds % 1000 * 1000L};
    fd_set ready;

    FD_ZERO(&ready);
    FD_SET(terminal->signals, &ready);
    FD_SET(STDIN_FILENO, &ready);
    if (select(terminal->signals + 1, &ready, NULL, NULL, milliseconds < 0 ? NULL : &limit) <= 0)
        return KEY_NONE;
    if (FD_ISSET(terminal->signals, &ready))
        return read_signal(terminal);
    /* A terminal that has hung up is readable, and no longer one. */
    return isatty(STDIN_FILENO) ? read_key() : KEY_QUIT;
}

/* The lines are ASCII, with sequences for style that take no room. */
static void print_cropped(struct text line, size_t width)
{
    bool in_style = false;

    for (const char *c = line.data; c < line.data + line.length; c++) {
        in_style |= *c == '\033';
        if (in_style || width > 0)
            putchar(*c);
        width -= !in_style && width > 0;
        in_style &= *c != 'm';
    }
}

void terminal_draw(struct screen screen, struct text lines, const char *footer)
{
    for (size_t row = 1; row < screen.height; row++) {
        struct text line = text_take_until(&lines, '\n');
        text_skip(&lines, "\n");
        printf("\033[%zuH\033[K", row);
        print_cropped(line, screen.width);
    }
    printf("\033[%zuH\033[K%s%.*s\033[m", screen.height, screen.styled ? "\033[2m" : "",
           (int)screen.width, footer);
    fflush(stdout);
}
