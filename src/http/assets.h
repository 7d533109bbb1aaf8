/* The files under assets/, which embed.sh compiles in. */
#pragma once

#include <stddef.h>

struct asset {
    const char *path, *content_type;
    const unsigned char *bytes;
    size_t size;
};

/* Ends with a NULL path. */
extern const struct asset assets[];
