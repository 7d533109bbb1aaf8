#include "util.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

double now(void)
{
    return (double)(clock_now() - CLOCK_ORIGIN) * 1e-9;
}

void sleep_for(double seconds)
{
    time_t whole = (time_t)seconds;
    if (seconds > 0)
        nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

char *string_of(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        fail("out of memory");
    va_end(arguments);
    return text;
}
