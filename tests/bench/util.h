/* Small things that every part of the benchmark uses. Each trial is a process of its own, so an
 * error ends it through err(3), and memory goes back when it exits. */
#pragma once

#include <err.h>
#include <stddef.h>
#include <stdlib.h>

/* A trial's exit status when the server lacks what the row measures. */
enum { EXIT_UNAVAILABLE = 3 };

#define fail(...) errx(EXIT_FAILURE, __VA_ARGS__)
#define fail_errno(...) err(EXIT_FAILURE, __VA_ARGS__)
#define unavailable(...) errx(EXIT_UNAVAILABLE, __VA_ARGS__)

/* Seconds on the monotonic clock. */
double now(void);
void sleep_for(double seconds);

/* Zeroed memory; never NULL. */
void *allocate(size_t size);
__attribute__((format(printf, 1, 2))) char *string_of(const char *format, ...);
