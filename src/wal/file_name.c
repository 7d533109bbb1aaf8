#include "file_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NUMBER_MAX ((uint64_t)1 << 60)

static const struct form {
    const char *prefix;
    int digits; /* the least that the number has, or 0 if there is none */
    bool has_salt;
} forms[FILE_KIND_COUNT] = {
    [FILE_SEGMENT] = {"log", 8, true},
    [FILE_SPARE] = {"spare", 0, true},
    [FILE_DAMAGED] = {"damaged.log", 8, true},
    [FILE_BINLOG] = {"binlog", 1, false},
    [FILE_IMPORTED] = {"imported.binlog", 1, false},
};

struct file_name_text file_name_text(struct file_name name)
{
    const struct form *form = &forms[name.kind];
    struct file_name_text result;

    char *end = stpcpy(result.text, form->prefix);
    if (form->digits > 0)
        end += sprintf(end, ".%0*" PRIu64, form->digits, name.number);
    if (form->has_salt)
        sprintf(end, ".%016" PRIx64, name.salt);
    return result;
}

static uint64_t take_field(const char **text, int base)
{
    char *end = NULL;
    uint64_t value = **text == '.' ? strtoull(*text + 1, &end, base) : 0;
    if (end)
        *text = end;
    return value;
}

bool file_name_parse(const char *text, struct file_name *name)
{
    for (int kind = 0; kind < FILE_KIND_COUNT; kind++) {
        const struct form *form = &forms[kind];
        if (strncmp(text, form->prefix, strlen(form->prefix)) != 0)
            continue;
        const char *rest = text + strlen(form->prefix);
        name->kind = kind;
        name->number = form->digits > 0 ? take_field(&rest, 10) : 0;
        name->salt = form->has_salt ? take_field(&rest, 16) : 0;
        return name->number <= NUMBER_MAX && strcmp(file_name_text(*name).text, text) == 0;
    }
    return false;
}
