/* The process's log, on standard error. */
#pragma once

/* Writes one line to standard error, after the program's name. Control bytes in it are replaced,
 * so the arguments may hold a user's text. Safe in any thread. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);
