/* What lasts as long as one test: text, temporary directories, and anything else to undo. */
#pragma once

#include <check.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* Calls `undo(thing)` when the test has passed, newest first. It may still fail the test. */
void test_defer(void (*undo)(void *), void *thing);

/* Takes over memory from malloc, and frees it when the test ends. Fails the test on NULL. */
void *test_keep(void *memory);

/* Formatted text that lives until the test ends. */
char *test_format(const char *format, ...) PRINTF_LIKE(1);
__attribute__((format(printf, 1, 0))) char *test_vformat(const char *format, va_list arguments);

/* Declares `text` as the formatted arguments that follow the parameter `format`. */
#define FORMATTED(text, format)                                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    char *const text = test_vformat(format, arguments);                                            \
    va_end(arguments)

/* A new empty directory. It is removed if the test passes, and left for inspection if not. */
const char *test_directory(void);

/* The monotonic clock, in seconds. */
double test_now(void);
void test_sleep(double seconds);

/* How long anything that must happen may take on a loaded machine. */
enum { PATIENCE_SECONDS = 20 };

/* Polls until `condition` holds, and fails the test with the message if patience runs out. */
#define AWAIT_MSG(condition, ...)                                                                  \
    for (double give_up_at = test_now() + PATIENCE_SECONDS; !(condition); test_sleep(0.001))       \
        if (test_now() > give_up_at)                                                               \
    ck_abort_msg(__VA_ARGS__)

#define AWAIT(condition) AWAIT_MSG(condition, "never true: %s", #condition)

static inline bool test_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole_text = (text), *wanted_part = (part);                                    \
        ck_assert_msg(strstr(whole_text, wanted_part), "no '%s' in: %.2000s", wanted_part,         \
                      whole_text);                                                                 \
    } while (0)
