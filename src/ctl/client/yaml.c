/* Splits the server's YAML into list items and fields, and converts it to JSON. */
#include "yaml.h"

#include "../util/fail.h"

#include <ctype.h>
#include <stdlib.h>

static bool strip_pair(struct text *text, char open, char close)
{
    if (text->length < 2 || text->data[0] != open || text->data[text->length - 1] != close)
        return false;
    *text = (struct text){text->data + 1, text->length - 2};
    return true;
}

bool yaml_take_field(struct text *yaml, struct field *field)
{
    while (yaml->length > 0) {
        const char *end = memchr(yaml->data, '\n', yaml->length);
        struct text line = {yaml->data, end ? (size_t)(end - yaml->data) : yaml->length};
        *yaml = text_after(*yaml, line.length + (end != NULL));
        text_skip(&line, "  ");
        field->key = text_take_until(&line, ':');
        if (text_skip(&line, ": ")) {
            field->quoted = strip_pair(&line, '"', '"');
            field->value = line;
            return true;
        }
    }
    return false;
}

/* The length of what comes before the next dash that starts a line. */
static size_t before_item(struct text yaml)
{
    const char *end = yaml.data + yaml.length, *dash = yaml.data;
    while ((dash = memchr(dash, '-', (size_t)(end - dash))) && end - dash > 1) {
        if (dash > yaml.data && dash[-1] == '\n' && dash[1] == ' ')
            return (size_t)(dash - yaml.data) - 1;
        dash++;
    }
    return yaml.length;
}

bool yaml_take_item(struct text *yaml, struct text *item)
{
    *yaml = text_after(*yaml, before_item(*yaml));
    if (!text_skip(yaml, "\n- "))
        return false;
    *item = (struct text){yaml->data, before_item(*yaml)};
    *yaml = text_after(*yaml, item->length);
    *item = text_trim(*item);
    return true;
}

struct text yaml_value(struct text yaml, const char *key)
{
    for (struct field field; yaml_take_field(&yaml, &field);) {
        if (text_is(field.key, key))
            return field.value;
    }
    return text_of("");
}

uint64_t yaml_number(struct text yaml, const char *key)
{
    uint64_t number = 0;
    number_parse(yaml_value(yaml, key), UINT64_MAX, &number);
    return number;
}

struct text yaml_unescape(char *to, struct text value)
{
    size_t length = 0;

    while (value.length > 0) {
        if (value.length >= 4 && text_skip(&value, "\\x")) {
            to[length++] = (char)strtol((char[]){value.data[0], value.data[1], '\0'}, NULL, 16);
            value = text_after(value, 2);
        } else {
            to[length++] = value.data[0];
            value = text_after(value, 1);
        }
    }
    return (struct text){to, length};
}

static json_t *note_to_json(struct text value)
{
    char *bytes = allocated(malloc(value.length + 1));
    json_t *note = json_stringn_nocheck(bytes, yaml_unescape(bytes, value).length);

    free(bytes);
    return note;
}

/* 1.x servers leave these unquoted even if they look like numbers. */
static bool holds_name(struct text key)
{
    return text_is(key, "name") || text_is(key, "tube") || text_is(key, "using") ||
           text_is(key, "hostname") || text_is(key, "version");
}

static json_t *scalar_to_json(struct text value, bool is_string)
{
    uint64_t number;

    if (is_string || value.length == 0)
        return json_stringn(value.data, value.length);
    if (text_is(value, "off"))
        return json_null();
    if (text_is(value, "on") || text_is(value, "true") || text_is(value, "false"))
        return json_boolean(!text_is(value, "false"));
    if (number_parse(value, INT64_MAX, &number) && (value.data[0] != '0' || value.length == 1))
        return json_integer((json_int_t)number);
    json_t *real = value.data[0] == '-' || isdigit((unsigned char)value.data[0])
                       ? json_loadb(value.data, value.length, JSON_DECODE_ANY, NULL)
                       : NULL;
    return real ? real : json_stringn(value.data, value.length);
}

static json_t *list_to_json(struct text list)
{
    json_t *array = allocated(json_array());
    while (list.length > 0) {
        struct text item = text_trim(text_take_until(&list, ','));
        bool quoted = strip_pair(&item, '"', '"');
        json_array_append_new(array, scalar_to_json(item, quoted));
        text_skip(&list, ",");
    }
    return array;
}

static json_t *field_to_json(struct field field)
{
    bool is_string = field.quoted || holds_name(field.key);

    if (text_is(field.key, "note"))
        return note_to_json(field.value);
    if (!is_string && strip_pair(&field.value, '[', ']'))
        return list_to_json(field.value);
    return scalar_to_json(field.value, is_string);
}

json_t *yaml_to_json(struct text yaml)
{
    json_t *object = allocated(json_object());
    for (struct field field; yaml_take_field(&yaml, &field);)
        json_object_set_new(object, JSON_KEY(field.key), field_to_json(field));
    return object;
}

json_t *yaml_list_to_json(struct text yaml)
{
    json_t *array = allocated(json_array());
    for (struct text item; yaml_take_item(&yaml, &item);)
        json_array_append_new(array, yaml_to_json(item));
    return array;
}
