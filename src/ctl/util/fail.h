/* Errors that end the program. */
#pragma once

enum { EXIT_USAGE = 2 };

/* Both write one line to standard error, and exit with 1 or with EXIT_USAGE. */
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void fail_usage(const char *format, ...);

_Noreturn void out_of_memory(void);

/* Returns `block`, or ends the program if an allocation gave NULL. */
__attribute__((returns_nonnull)) void *allocated(void *block);

/* Fails if anything written to standard output so far was lost. */
void flush_output(void);

/* strerror, starting in lower case. Lasts until this thread's next call. */
const char *error_text(int number);
