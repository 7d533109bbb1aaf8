#include "json_api.h"

static int add_bytes(const char *bytes, size_t count, void *buffer)
{
    buffer_add(buffer, bytes, count);
    return 0;
}

void api_add_line(struct exchange *exchange, json_t *value)
{
    if (json_dump_callback(value, add_bytes, &exchange->text, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        exchange->text.failed = true;
    buffer_add_string(&exchange->text, "\n");
    json_decref(value);
}

void *api_stream(struct exchange *exchange, const struct source *source, size_t state_size)
{
    exchange->content_type = API_LINES;
    return exchange_stream(exchange, source, state_size);
}

json_t *api_id(uint64_t id)
{
    char digits[NUMBER_MAX_LENGTH];
    return json_stringn(digits, (size_t)(number_write(digits, id) - digits));
}

json_t *api_seconds(nanos from, nanos to)
{
    return json_integer((json_int_t)(elapsed(from, to) / SECOND));
}

json_t *api_bytes(struct text text, size_t limit)
{
    json_t *array = json_array();
    for (size_t i = 0; i < min(text.length, limit); i++)
        json_array_append_new(array, json_integer((unsigned char)text.data[i]));
    return array;
}

static bool refuse(struct exchange *exchange, const char *name, const char *rule)
{
    buffer_printf(&exchange->text, "The parameter '%s' must be ", name);
    return exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, rule);
}

bool api_read_number(struct exchange *exchange, const char *name, uint64_t *value)
{
    struct text text = exchange_parameter(exchange, name);
    return !text.data || number_parse(text, UINT64_MAX, value) ||
           refuse(exchange, name, "a whole number.");
}

bool api_read_name(struct exchange *exchange, const char *name, struct text *value)
{
    struct text text = exchange_parameter(exchange, name);
    if (!text.data)
        return true;
    *value = text;
    return name_is_valid(text) || refuse(exchange, name, NAME_RULE ".");
}

bool api_read_state(struct exchange *exchange, const char *name, enum job_state *value)
{
    struct text text = exchange_parameter(exchange, name);
    if (!text.data)
        return true;
    for (*value = 0; *value < JOB_STATE_COUNT; ++*value) {
        if (text_equals(text, job_state_name(*value)))
            return true;
    }
    return refuse(exchange, name, "ready, delayed, reserved or buried.");
}
