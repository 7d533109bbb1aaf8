/* The names of the files in a log directory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum file_kind {
    FILE_SEGMENT,
    FILE_DAMAGED,  /* a segment that salvage has set aside */
    FILE_SPARE,    /* room that is kept for a segment to come */
    FILE_BINLOG,   /* written by beanstalkd 1.x */
    FILE_IMPORTED, /* a binlog that has been set aside */
    FILE_KIND_COUNT,
};

/* A segment's salt is in its name, so renaming the file voids all that it holds. */
struct file_name {
    enum file_kind kind;
    uint64_t number, salt;
};

struct file_name_text {
    char text[64];
};

struct file_name_text file_name_text(struct file_name name);

/* False unless file_name_text gives exactly this. */
bool file_name_parse(const char *text, struct file_name *name);
