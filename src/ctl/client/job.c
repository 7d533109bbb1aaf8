/* Reads a job from the server's YAML, and writes the command that adds one. */
#include "job.h"

#include "request.h"
#include "yaml.h"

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
        job->delay = min(job->delay + SECOND, DURATION_MAX);
}

void job_queue_put(struct client *client, const struct job *job, const char *key)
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

/* The lowest id in use from `id` on, or 0. */
static uint64_t first_id_from(struct client *client, uint64_t id)
{
    struct text item = TEXT("");

    client_queue_id(client, "scan-jobs 1", id);
    struct text yaml = request_expect(client, "OK").body;
    yaml_take_item(&yaml, &item);
    return yaml_number(item, "id");
}

uint64_t job_highest_id(struct client *client)
{
    uint64_t highest = 0;
    bool overshot = false;

    for (uint64_t step = 1; step > 0; step = overshot ? step / 2 : step * 2) {
        uint64_t id = first_id_from(client, highest + step);
        overshot |= id == 0;
        highest = max(highest, id);
    }
    return highest;
}
