/* Tells text from binary data, and converts to and from base64. */
#include "body.h"

#include "base/minmax.h"
#include "fail.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

bool body_starts_with_control(struct text body)
{
    const unsigned char *bytes = (const unsigned char *)body.data;

    if (body.length >= 2 && bytes[0] == 0xc2)
        return bytes[1] < 0xa0;
    return body.length >= 3 && bytes[0] == 0xe2 &&
           ((bytes[1] == 0x80 && bytes[2] >= 0xaa && bytes[2] <= 0xae) ||
            (bytes[1] == 0x81 && bytes[2] >= 0xa6 && bytes[2] <= 0xa9));
}

bool body_is_text(struct text body)
{
    bool ascii = true;

    for (size_t i = 0; i < body.length; i++) {
        unsigned char c = body.data[i];
        if ((c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t')
            continue;
        if (c < 0x80 || body_starts_with_control(text_after(body, i)))
            return false;
        ascii = false;
    }
    if (ascii)
        return true;
    /* The library makes a string only of valid UTF-8. */
    json_t *string = json_stringn(body.data, body.length);
    bool valid = string != NULL;
    json_decref(string);
    return valid;
}

void body_add_to_json(json_t *object, const char *key, struct text body)
{
    char base64_key[32];

    if (body_is_text(body)) {
        json_object_set_new(object, key, allocated(json_stringn(body.data, body.length)));
        return;
    }
    char *encoded = allocated(malloc(body_encoded_size(body)));
    body_encode(encoded, body);
    snprintf(base64_key, sizeof base64_key, "%s-base64", key);
    json_object_set_new(object, base64_key, allocated(json_string(encoded)));
    free(encoded);
}

/* Neither musl nor any library that this program requires has base64. */
static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *body_encode(char *to, struct text body)
{
    const unsigned char *bytes = (const unsigned char *)body.data;

    for (size_t at = 0; at < body.length; at += 3) {
        size_t count = min(3, body.length - at);
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (i < count ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *to++ = (char)(i <= count ? base64_digits[bits >> (18 - 6 * i) & 63] : '=');
    }
    *to = '\0';
    return to;
}

bool body_decode(char *to, const char *base64, struct text *body)
{
    uint32_t bits = 0, bit_count = 0, padding = 0;
    signed char values[UCHAR_MAX + 1];
    size_t length = 0;

    memset(values, -1, sizeof values);
    for (signed char value = 0; value < 64; value++)
        values[(unsigned char)base64_digits[value]] = value;
    for (; *base64; base64++) {
        signed char value = values[(unsigned char)*base64];
        if (value >= 0 && padding == 0) {
            bits = bits << 6 | (uint32_t)value;
            if ((bit_count += 6) >= 8)
                to[length++] = (char)(bits >> (bit_count -= 8));
        } else if (*base64 == '=') {
            padding++;
        } else if (!strchr(" \t\n\v\f\r", *base64)) {
            return false;
        }
    }
    *body = (struct text){to, length};
    /* Each "=" stands for two bits that were left over, and those must be zero. */
    return padding <= 2 && bit_count == 2 * padding && bits % (1U << bit_count) == 0;
}
