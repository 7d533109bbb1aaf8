#include "base/duration.h"

#include "base/number.h"

#include <ctype.h>

static const struct unit {
    const char *name;
    nanos length;
} units[] = {
    {"d", 86400 * SECOND}, {"h", 3600 * SECOND}, {"m", 60 * SECOND},
    {"s", SECOND},         {"ms", MILLISECOND},
};

enum { UNIT_COUNT = sizeof units / sizeof *units };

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
        if (text_equals(name, text_of(unit->name)))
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
