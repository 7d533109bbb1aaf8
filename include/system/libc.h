/* What the sources take for granted of the C library, for the libraries that lack it. The Makefile
 * puts this before every source. */
#pragma once

#include <errno.h>

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                                                   \
    __extension__({                                                                                \
        long result_;                                                                              \
        while ((result_ = (call)) == -1 && errno == EINTR)                                         \
            continue;                                                                              \
        result_;                                                                                   \
    })
#endif

#ifndef __linux__
#include <stdlib.h>
#define program_invocation_short_name getprogname()
extern char **environ;
#endif

#if defined __linux__
#include <endian.h>
#elif !defined __APPLE__
#include <sys/endian.h>
#else

#include <libkern/OSByteOrder.h>
#include <stdint.h>
#include <string.h>

#define htole32 OSSwapHostToLittleInt32
#define htole64 OSSwapHostToLittleInt64
#define le32toh OSSwapLittleToHostInt32
#define le64toh OSSwapLittleToHostInt64
#define htobe32 OSSwapHostToBigInt32
#define htobe64 OSSwapHostToBigInt64
#define be32toh OSSwapBigToHostInt32
#define be64toh OSSwapBigToHostInt64

#define TCP_KEEPIDLE TCP_KEEPALIVE

#undef mempcpy
static inline void *mempcpy(void *to, const void *from, size_t size)
{
    return (char *)memcpy(to, from, size) + size;
}

static inline void *reallocarray(void *block, size_t count, size_t size)
{
    if (size == 0 || count <= SIZE_MAX / size)
        return realloc(block, count * size);
    errno = ENOMEM;
    return NULL;
}

static inline void explicit_bzero(void *bytes, size_t size)
{
    for (volatile char *byte = bytes; size > 0; size--)
        *byte++ = 0;
}

#endif
