#include "base/name.h"

#include <limits.h>

/* A start checks a name for each job, so this is a table. */
static bool is_name_character(char c)
{
    static const bool allowed[UCHAR_MAX + 1] = {
        ['a' ... 'z'] = true, ['A' ... 'Z'] = true, ['0' ... '9'] = true, ['-'] = true,
        ['+'] = true,         ['/'] = true,         [';'] = true,         ['.'] = true,
        ['$'] = true,         ['_'] = true,         ['('] = true,         [')'] = true,
    };
    return allowed[(unsigned char)c];
}

bool name_is_valid(struct text name)
{
    if (name.length == 0 || name.length > NAME_MAX_LENGTH || name.data[0] == '-')
        return false;
    for (size_t i = 0; i < name.length; i++) {
        if (!is_name_character(name.data[i]))
            return false;
    }
    return true;
}

bool name_is_pattern(struct text text)
{
    return text.length > 0 && text.length <= NAME_MAX_LENGTH && text.data[text.length - 1] == '*' &&
           (text.length == 1 || name_is_valid((struct text){text.data, text.length - 1}));
}
