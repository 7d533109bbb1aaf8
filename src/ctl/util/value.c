/* Parses and formats durations, states, names and numbers. */
#include "value.h"

#include "fail.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

const char *const state_names[STATE_COUNT] = {"ready", "delayed", "reserved", "buried"};
const char *const state_counters[STATE_COUNT] = {"current-jobs-ready", "current-jobs-delayed",
                                                 "current-jobs-reserved", "current-jobs-buried"};

static const struct unit {
    const char *name;
    nanos length;
} units[] = {
    {"d", 86400 * SECOND}, {"h", 3600 * SECOND}, {"m", 60 * SECOND},
    {"s", SECOND},         {"ms", MILLISECOND},
};

enum { UNIT_COUNT = sizeof units / sizeof *units };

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

bool name_is_pattern(struct text name)
{
    struct text start = text_take_until(&name, '*');
    return text_is(name, "*") && start.length < NAME_MAX_LENGTH &&
           (start.length == 0 || name_is_valid(start));
}

bool name_matches(const char *name, const char *tube_or_pattern)
{
    size_t length = strcspn(tube_or_pattern, "*");
    return strncmp(name, tube_or_pattern, length) == 0 &&
           (tube_or_pattern[length] == '*' || name[length] == '\0');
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

static struct text take_run(struct text *text, bool of_letters)
{
    struct text run = {text->data, 0};
    while (run.length < text->length && !isalpha((unsigned char)run.data[run.length]) != of_letters)
        run.length++;
    *text = text_after(*text, run.length);
    return run;
}

/* Takes one number and its unit off `text`. The amount is in thousandths of a millisecond. */
static bool take_term(struct text *text, uint64_t *amount)
{
    nanos number;
    if (!number_parse_seconds(take_run(text, false), &number))
        return false;
    struct text name = take_run(text, true);
    for (const struct unit *unit = units; unit < units + UNIT_COUNT; unit++) {
        if (text_is(name, unit->name))
            return !__builtin_mul_overflow(number / MILLISECOND, unit->length / MILLISECOND,
                                           amount);
    }
    return false;
}

bool duration_parse(struct text text, nanos *duration)
{
    if (number_parse_seconds(text, duration))
        return *duration <= DURATION_MAX;
    *duration = 0;
    do {
        uint64_t amount;
        if (!take_term(&text, &amount) || amount > (DURATION_MAX - *duration) / MICROSECOND)
            return false;
        *duration += amount * MICROSECOND;
    } while (text.length > 0);
    return *duration % MILLISECOND == 0;
}

const char *duration_format(char to[static DURATION_SIZE], nanos duration)
{
    if (duration < 60 * SECOND) {
        memcpy(number_write_seconds(to, duration), "s", sizeof "s");
        return to;
    }
    const struct unit *unit = units;
    while (duration < unit->length)
        unit++;
    char *end = stpcpy(number_write(to, duration / unit->length), unit->name);
    uint64_t rest = duration % unit->length / unit[1].length;
    if (rest > 0)
        stpcpy(number_write(end, rest), unit[1].name);
    return to;
}

const char *duration_format_exact(char to[static DURATION_SIZE], nanos duration)
{
    const struct unit *unit = units;

    while (unit < units + UNIT_COUNT - 1 && duration % unit->length != 0)
        unit++;
    stpcpy(number_write(to, duration / unit->length), unit->name);
    return to;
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
