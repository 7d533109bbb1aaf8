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

char *number_write(char *to, uint64_t value)
{
    char *end = to + 1;
    for (uint64_t power = 10; value >= power && end < to + NUMBER_MAX_LENGTH; power *= 10)
        end++;
    for (char *digit = end; digit > to; value /= 10)
        *--digit = (char)('0' + value % 10);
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
