/* The names of the files in a log directory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum name_kind {
    NAME_LOG,
    NAME_DAMAGED,  /* a log file that salvage has set aside */
    NAME_SPARE,    /* room that is kept for a log file to come */
    NAME_BINLOG,   /* written by beanstalkd 1.x */
    NAME_IMPORTED, /* a binlog that has been set aside */
    NAME_KIND_COUNT,
};

/* A log file's salt is in its name, so renaming the file voids all that it holds. */
struct name {
    enum name_kind kind;
    uint64_t number, salt;
};

struct name_text {
    char text[64];
};

struct name_text name_text(struct name name);

/* False unless name_text gives exactly this. */
bool name_parse(const char *text, struct name *name);
