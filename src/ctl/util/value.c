/* Parses and formats states, names and numbers. */
#include "value.h"

#include "fail.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

const char *const state_names[STATE_COUNT] = {"ready", "delayed", "reserved", "buried"};
const char *const state_counters[STATE_COUNT] = {"current-jobs-ready", "current-jobs-delayed",
                                                 "current-jobs-reserved", "current-jobs-buried"};

struct text text_trim(struct text text)
{
    while (text.length > 0 && isspace((unsigned char)text.data[0]))
        text = text_after(text, 1);
    while (text.length > 0 && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    return text;
}

bool text_is_word(struct text text)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char c = text.data[i];
        if (c <= ' ' || c > '~' || c == '"' || c == '\\')
            return false;
    }
    return text.length > 0 && text.length <= NAME_MAX_LENGTH;
}

void name_copy(char to[static NAME_MAX_LENGTH + 1], struct text name)
{
    size_t length = name.length < NAME_MAX_LENGTH ? name.length : NAME_MAX_LENGTH;
    memcpy(to, name.data, length);
    to[length] = '\0';
}

bool state_parse(struct text name, enum state *state)
{
    for (enum state each = 0; each < STATE_COUNT; each++) {
        if (text_is(name, state_names[each])) {
            *state = each;
            return true;
        }
    }
    return false;
}

const char *argument_tube(const char *argument)
{
    return argument_name("tube name", text_of(argument)).data;
}

const char *argument_tube_or_pattern(const char *argument)
{
    return name_is_pattern(text_of(argument)) ? argument : argument_tube(argument);
}

struct text argument_name(const char *what, struct text argument)
{
    if (!name_is_valid(argument))
        fail_usage("'%.*s' is not a %s: use " NAME_RULE, (int)min(argument.length, 210),
                   argument.data, what);
    return argument;
}

enum state argument_state(const char *argument)
{
    enum state state;
    if (!state_parse(text_of(argument), &state))
        fail_usage("'%s' is not a state: use ready, delayed, reserved or buried", argument);
    return state;
}

uint64_t argument_number(const char *what, const char *argument, uint64_t min, uint64_t max)
{
    uint64_t number;
    if (!number_parse(text_of(argument), max, &number) || number < min)
        fail_usage("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", what, min,
                   max, argument);
    return number;
}

uint64_t argument_id(const char *argument)
{
    uint64_t id;
    if (!number_parse(text_of(argument), UINT64_MAX, &id))
        fail_usage("'%s' is not an id", argument);
    return id;
}

nanos argument_duration(const char *what, const char *argument)
{
    nanos duration;
    if (!duration_parse(text_of(argument), &duration))
        fail_usage("%s takes a duration such as 90, 250ms, 5m or 1h30m, not '%s'", what, argument);
    return duration;
}
