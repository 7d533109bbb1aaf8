/* Reads a small file of settings into memory. It may hold secrets, so it is wiped afterwards. */
#pragma once

#include "base/text.h"

enum { TEXT_FILE_MAX_SIZE = 1 << 20 };

struct text_file {
    struct text text; /* without a byte order mark */
    char *bytes;
    size_t size;
    bool is_public; /* any user may read it */
};

#define TEXT_FILE_NOT_UTF8 "it is binary or UTF-16; save it as UTF-8 text"

/* Logs the cause of a failure, after which there is nothing to free. `if_binary` is the cause to
 * give for a file that is not text. */
bool text_file_read(struct text_file *file, const char *path, const char *if_binary);
/* Wipes the contents first. Harmless on a file that is all zero. */
void text_file_free(struct text_file *file);
