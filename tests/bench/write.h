/* Writers quick enough for the inner loops. Each returns the end of what it wrote. */
#pragma once

#include "base/number.h"

static inline char *string_write(char *out, const char *string)
{
    return mempcpy(out, string, strlen(string));
}
