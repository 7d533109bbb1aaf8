#include "job.h"

#include "fail.h"
#include "yaml.h"

#include <resolv.h>
#include <stdlib.h>

static uint64_t number_of(const struct field *field)
{
    uint64_t number = 0;
    number_parse(field->value, UINT64_MAX, &number);
    return number;
}

void job_from_listing(struct job *job, struct text yaml)
{
    *job = (struct job){.body = TEXT("")};
    for (struct field field; yaml_take_field(&yaml, &field);) {
        if (text_is(field.key, "id"))
            job->id = number_of(&field);
        else if (text_is(field.key, "tube"))
            name_copy(job->tube, field.value);
        else if (text_is(field.key, "state"))
            state_parse(field.value, &job->state);
        else if (text_is(field.key, "pri"))
            job->priority = (uint32_t)number_of(&field);
        else if (text_is(field.key, "age"))
            job->age = number_of(&field);
        else if (text_is(field.key, "ttr"))
            job->ttr = (uint32_t)number_of(&field);
        else if (text_is(field.key, "time-left") && job->state == STATE_DELAYED)
            number_parse_seconds(field.value, &job->delay);
    }
}

void job_from_stats(struct job *job, struct text yaml)
{
    job_from_listing(job, yaml);
    if (job->state == STATE_DELAYED)
        job->delay = earliest(job->delay + SECOND, DURATION_MAX);
}

void job_say_put(struct client *client, const struct job *job, const char *key)
{
    struct buffer *output = &client->output;

    buffer_add_string(output, "put ");
    buffer_add_number(output, job->priority);
    buffer_add_string(output, " ");
    buffer_add_string(output, client_seconds(client, job->delay).text);
    buffer_add_string(output, " ");
    buffer_add_number(output, job->ttr);
    buffer_add_string(output, " ");
    buffer_add_number(output, job->body.length);
    if (key)
        buffer_printf(output, " idp:%s", key);
    buffer_add_string(output, "\r\n");
    buffer_add_text(output, job->body);
    buffer_add_string(output, "\r\n");
}

/* NUL troubles many readers of JSON, and DEL and the C1 controls are written unescaped. */
static bool has_awkward_controls(struct text body)
{
    const unsigned char *bytes = (const unsigned char *)body.data;
    for (size_t i = 0; i < body.length; i++) {
        if (bytes[i] == 0 || bytes[i] == 0x7f ||
            (bytes[i] == 0xc2 && i + 1 < body.length && bytes[i + 1] < 0xa0))
            return true;
    }
    return false;
}

json_t *body_to_json(struct text body, const char **key)
{
    json_t *string = has_awkward_controls(body) ? NULL : json_stringn(body.data, body.length);
    *key = string ? "body" : "body-base64";
    if (string)
        return string;

    size_t size = body.length / 3 * 4 + 5;
    char *encoded = allocated(malloc(size));
    int length = b64_ntop((const unsigned char *)body.data, body.length, encoded, size);
    string = json_stringn_nocheck(encoded, (size_t)length);
    free(encoded);
    return allocated(string);
}

void body_add_to_json(json_t *object, struct text body)
{
    const char *key;
    json_t *string = body_to_json(body, &key);
    json_object_set_new(object, key, string);
}
