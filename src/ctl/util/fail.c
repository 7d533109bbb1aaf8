/* Prints a fatal error and exits. */
#include "fail.h"

#include "base/log.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((format(printf, 2, 0))) static _Noreturn void end(int status, const char *format,
                                                                va_list arguments)
{
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    fflush(stdout);
    log_line("%s", message);
    _exit(status);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    end(EXIT_FAILURE, format, arguments);
}

void fail_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    end(EXIT_USAGE, format, arguments);
}

void out_of_memory(void)
{
    fail("out of memory");
}

void *allocated(void *block)
{
    if (!block)
        out_of_memory();
    return block;
}

void flush_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the output: %s", error_text(errno));
}

const char *error_text(int number)
{
    static _Thread_local char text[128];
    snprintf(text, sizeof text, "%s", strerror(number));
    text[0] = (char)tolower((unsigned char)text[0]);
    return text;
}
