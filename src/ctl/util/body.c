/* Tells text from binary data, and converts to and from base64. */
#include "body.h"

#include "fail.h"

#include <resolv.h>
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

char *body_encode(char *to, struct text body)
{
    return to +
           b64_ntop((const unsigned char *)body.data, body.length, to, body_encoded_size(body));
}

bool body_decode(char *to, const char *base64, struct text *body)
{
    int length = b64_pton(base64, (unsigned char *)to, strlen(base64));

    *body = (struct text){to, length < 0 ? 0 : (size_t)length};
    return length >= 0;
}
