#include "base/number.h"

#include <ctype.h>

bool number_parse(struct text text, uint64_t limit, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned digit = (unsigned char)text.data[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    if (text.length == 0 || sum > limit)
        return false;
    *value = sum;
    return true;
}

bool number_parse_seconds(struct text text, nanos *duration)
{
    static const nanos unit_of_decimals[] = {0, 100 * MILLISECOND, 10 * MILLISECOND, MILLISECOND};
    uint64_t whole, fraction = 0;

    if (!number_parse(text_take_until(&text, '.'), UINT32_MAX, &whole))
        return false;
    if (text.length > 0) {
        text = text_after(text, 1);
        if (text.length > 3 || !number_parse(text, 999, &fraction))
            return false;
    }
    *duration = whole * SECOND + fraction * unit_of_decimals[text.length];
    return true;
}

bool number_parse_size(struct text text, uint64_t limit, uint64_t *bytes)
{
    int suffix = text.length > 0 ? toupper((unsigned char)text.data[text.length - 1]) : 0;
    int shift = suffix == 'K' ? 10 : suffix == 'M' ? 20 : suffix == 'G' ? 30 : 0;

    text.length -= shift > 0;
    if (!number_parse(text, limit >> shift, bytes))
        return false;
    *bytes <<= shift;
    return true;
}

/* clang-format off */
#define TEN(first) first "0" first "1" first "2" first "3" first "4" \
                   first "5" first "6" first "7" first "8" first "9"
/* clang-format on */

/* Most replies are mostly numbers, so this takes two digits at a time. */
char *number_write(char *to, uint64_t value)
{
    static const char pairs[] =
        TEN("0") TEN("1") TEN("2") TEN("3") TEN("4") TEN("5") TEN("6") TEN("7") TEN("8") TEN("9");
    char *end = to + 1;
    uint64_t rest = value;

    for (; rest >= 100; rest /= 100)
        end += 2;
    end += rest >= 10;

    char *digits = end;
    for (; value >= 100; value /= 100)
        memcpy(digits -= 2, &pairs[2 * (value % 100)], 2);
    digits[-1] = pairs[2 * value + 1];
    if (value >= 10)
        digits[-2] = pairs[2 * value];
    return end;
}

char *number_write_seconds(char *to, nanos duration)
{
    uint64_t milliseconds = duration % SECOND / MILLISECOND;

    to = number_write(to, duration / SECOND);
    if (milliseconds > 0)
        *to++ = '.';
    for (; milliseconds > 0; milliseconds = milliseconds % 100 * 10)
        *to++ = (char)('0' + milliseconds / 100);
    return to;
}
