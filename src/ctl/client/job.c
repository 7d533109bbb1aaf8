/* Reads a job from the server's YAML, and writes the command that adds one. */
#include "job.h"

#include "request.h"
#include "yaml.h"

const struct detail_spec detail_specs[DETAIL_COUNT] = {
    [DETAIL_RESERVES] = {TEXT("reserves"), " reserves:", TYPE_COUNT},
    [DETAIL_TIMEOUTS] = {TEXT("timeouts"), " timeouts:", TYPE_COUNT},
    [DETAIL_RELEASES] = {TEXT("releases"), " releases:", TYPE_COUNT},
    [DETAIL_BURIES] = {TEXT("buries"), " buries:", TYPE_COUNT},
    [DETAIL_KICKS] = {TEXT("kicks"), " kicks:", TYPE_COUNT},
    [DETAIL_ATTEMPTS] = {TEXT("attempts"), " attempts:", TYPE_COUNT},
    [DETAIL_CRASHES] = {TEXT("crashes"), " crashes:", TYPE_COUNT},
    [DETAIL_ORIGIN] = {TEXT("origin"), " origin:", TYPE_NAME},
    [DETAIL_CAUSE] = {TEXT("cause"), " cause:", TYPE_NAME},
    [DETAIL_FAILED_AGO] = {TEXT("failed-ago"), " failed-ago:", TYPE_SECONDS},
    [DETAIL_FAILED_BY] = {TEXT("failed-by"), " failed-by:", TYPE_WORD},
    [DETAIL_NOTE] = {TEXT("note"), " note:", TYPE_BYTES},
    [DETAIL_KEY] = {TEXT("key"), " idp:", TYPE_NAME},
    [DETAIL_KEY_LASTS] = {TEXT("key-lasts"), ":", TYPE_SECONDS},
    [DETAIL_CONCURRENCY_KEY] = {TEXT("concurrency-key"), " con:", TYPE_NAME},
    [DETAIL_CONCURRENCY_LIMIT] = {TEXT("concurrency-limit"), ":", TYPE_COUNT},
    [DETAIL_GROUP] = {TEXT("group"), " grp:", TYPE_NAME},
    [DETAIL_AFTER] = {TEXT("after"), " aft:", TYPE_NAME},
};

enum detail detail_find(struct text name)
{
    enum detail detail = 0;
    while (detail < DETAIL_COUNT && !text_equals(name, detail_specs[detail].name))
        detail++;
    return detail;
}

bool detail_accepts(enum detail detail, struct text text)
{
    return detail_specs[detail].type == TYPE_NAME ? name_is_valid(text) : text_is_word(text);
}

static uint64_t number_of(const struct field *field)
{
    uint64_t number = 0;
    number_parse(field->value, UINT64_MAX, &number);
    return number;
}

static void read_detail(struct job *job, const struct field *field)
{
    enum detail detail = detail_find(field->key);
    nanos duration;

    if (detail == DETAIL_COUNT)
        return;
    if (detail_specs[detail].type == TYPE_COUNT) {
        job_set_number(job, detail, number_of(field));
    } else if (detail_specs[detail].type == TYPE_SECONDS) {
        if (number_parse_seconds(field->value, &duration))
            job_set_number(job, detail, duration);
    } else if (detail_specs[detail].type == TYPE_BYTES || detail_accepts(detail, field->value)) {
        job_set_text(job, detail, field->value);
    }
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
        else if (!text_is(field.key, "size") && !text_is(field.key, "time-left"))
            read_detail(job, &field);
    }
}

void job_from_stats(struct job *job, struct text yaml)
{
    job_from_listing(job, yaml);
    if (job->state == STATE_DELAYED)
        job->delay = min(job->delay + SECOND, DURATION_MAX);
}

void job_queue_lookup(struct client *client, uint64_t id)
{
    client_queue_id(client, client_has(client, SERVER_2_0) ? "scan-jobs 1" : "stats-job", id);
}

bool job_read_lookup(struct client *client, uint64_t id, struct text *yaml)
{
    struct reply reply;

    if (!request_found(client, &reply, "OK"))
        return false;
    *yaml = reply.body;
    return !client_has(client, SERVER_2_0) ||
           (yaml_take_item(&reply.body, yaml) && yaml_number(*yaml, "id") == id);
}

const char *job_unsupported(const struct client *client, const struct job *job)
{
    if (job->has >> DETAIL_CONCURRENCY_KEY && !client_has(client, SERVER_2_1))
        return "the server is an old beanstalkd, which lacks concurrency keys and groups";
    if (job_has(job, DETAIL_KEY) && !client_has(client, SERVER_2_0))
        return "the server is an old beanstalkd, which lacks keys";
    return NULL;
}

static void add_settings(struct client *client, const struct job *job, size_t size)
{
    struct buffer *output = &client->output;

    buffer_add_number(output, job->priority);
    buffer_add_string(output, " ");
    buffer_add_string(output, client_seconds(client, job->delay).text);
    buffer_add_string(output, " ");
    buffer_add_number(output, job->ttr);
    buffer_add_string(output, " ");
    buffer_add_number(output, size);
}

static void add_tags(struct buffer *output, const struct job *job, enum detail first)
{
    for (enum detail detail = first; job->has >> detail; detail++) {
        if (!job_has(job, detail))
            continue;
        buffer_add_string(output, detail_specs[detail].tag);
        if (detail_specs[detail].type == TYPE_COUNT)
            buffer_add_number(output, job->details[detail].number);
        else if (detail_specs[detail].type == TYPE_SECONDS)
            buffer_add_seconds(output, job->details[detail].number);
        else if (detail_specs[detail].type == TYPE_BYTES)
            buffer_add_number(output, job->details[detail].text.length);
        else
            buffer_add_text(output, job->details[detail].text);
    }
    buffer_add_string(output, "\r\n");
}

void job_queue_put(struct client *client, const struct job *job)
{
    buffer_add_string(&client->output, "put ");
    add_settings(client, job, job->body.length);
    add_tags(&client->output, job, DETAIL_KEY);
    client_queue_data(client, job->body);
}

void job_queue_import(struct client *client, const struct job *job)
{
    struct text note = job_has(job, DETAIL_NOTE) ? job->details[DETAIL_NOTE].text : text_of("");

    buffer_add_string(&client->output, "import-job ");
    add_settings(client, job, job->body.length + note.length);
    if (job->state == STATE_BURIED)
        buffer_add_string(&client->output, " state:buried");
    add_tags(&client->output, job, 0);
    buffer_add_text(&client->output, job->body);
    client_queue_data(client, note);
}

/* A binary search, which in each round trip asks for the first job beyond each power of two. No job
 * that was there at the start has an id of `highest` + 2^`bits` or more. */
uint64_t job_highest_id(struct client *client)
{
    uint64_t highest = 0;

    for (int bits = 64, found; bits > 0; bits = found - 1) {
        for (int bit = 0; bit < bits; bit++)
            job_queue_lookup(client, highest + (UINT64_C(1) << bit));
        found = 0;
        for (int bit = 0; bit < bits; bit++) {
            struct text yaml = request_expect(client, "OK").body, item;
            if (yaml_take_item(&yaml, &item)) {
                highest = max(highest, yaml_number(item, "id"));
                found = bit + 1;
            }
        }
    }
    return highest;
}
