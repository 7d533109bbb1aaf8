#include "base/name.h"

static bool is_name_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           (c != '\0' && strchr("-+/;.$_()", c));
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
