/* Reads and checks any line of a dump, with jansson. */
#include "record.h"

#include "../client/policies.h"
#include "../util/body.h"
#include "../util/fail.h"
#include "line.h"

#include <stdarg.h>
#include <stdio.h>

static int append(const char *bytes, size_t size, void *buffer)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

void record_write_tube(struct buffer *to, const char *tube, nanos pause, json_t *policy)
{
    json_t *record = json_pack("{s:s, s:o*, s:O*}", "tube", tube, "pause",
                               pause ? json_seconds(pause) : NULL, "policy", policy);

    if (json_dump_callback(record, append, to, JSON_COMPACT | JSON_REAL_PRECISION(15)) != 0)
        out_of_memory();
    buffer_add_string(to, "\n");
    json_decref(record);
}

void record_write_key(struct buffer *to, const char *tube, struct text key, nanos time_left)
{
    buffer_printf(to, "{\"tube\":\"%s\",\"remembered-key\":\"%.*s\",\"time-left\":", tube,
                  TEXT_ARGS(key));
    buffer_add_seconds(to, time_left);
    buffer_add_string(to, "}\n");
}

struct record record_new(struct memory *memory)
{
    return (struct record){.decoded = {buffer_new(memory), buffer_new(memory)}};
}

void record_free(struct record *record)
{
    json_decref(record->parsed);
    buffer_free(&record->decoded[0]);
    buffer_free(&record->decoded[1]);
}

/* Returns false. */
__attribute__((format(printf, 2, 3))) static bool refuse(struct record *record, const char *format,
                                                         ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(record->error, sizeof record->error, format, arguments);
    va_end(arguments);
    /* It may quote the input, and is bound for a terminal. */
    for (char *c = record->error; *c; c++) {
        if (*c < ' ' || *c > '~')
            *c = '?';
    }
    return false;
}

static bool is_in_range(const json_t *value)
{
    return json_is_number(value) && json_number_value(value) >= 0 &&
           json_number_value(value) <= UINT32_MAX;
}

static bool read_whole(struct record *record, const char *key, json_t *value, uint32_t *number)
{
    if (is_in_range(value) &&
        (*number = (uint32_t)json_number_value(value)) == json_number_value(value))
        return true;
    return refuse(record, "\"%s\" must be a whole number from 0 to 4294967295%s", key,
                  json_is_string(value) ? ", without quotes" : "");
}

static bool read_seconds(struct record *record, const char *key, json_t *value, nanos *duration)
{
    if (!is_in_range(value))
        return refuse(record, "\"%s\" must be a number of seconds from 0 to 4294967295", key);
    *duration = json_duration(value);
    return true;
}

/* Reads `name` or `name`-base64, whichever `key` is. */
static bool read_bytes(struct record *record, const char *name, const char *key, json_t *value,
                       struct text *bytes)
{
    struct text string = json_text(value);

    if (!json_is_string(value))
        return refuse(record, "\"%s\" must be a string", key);
    if (bytes->data)
        return refuse(record, "it has both \"%s\" and \"%s-base64\"", name, name);
    *bytes = string;
    if (strcmp(key, name) == 0)
        return true;
    struct buffer *decoded = &record->decoded[bytes != &record->job.body];
    char *to = allocated(buffer_reserve(decoded, string.length));
    return (strlen(string.data) == string.length && body_decode(to, string.data, bytes)) ||
           refuse(record, "\"%s\" is not base64", key);
}

static bool read_detail(struct record *record, enum detail detail, const char *key, json_t *value)
{
    struct job *job = &record->job;
    struct text text = json_text(value);
    uint32_t count = 0;
    nanos duration = 0;
    bool valid;

    if (json_is_null(value))
        return true;
    switch (detail_specs[detail].type) {
    case TYPE_COUNT:
        valid = read_whole(record, key, value, &count);
        job_set_number(job, detail, count);
        return valid;
    case TYPE_SECONDS:
        valid = read_seconds(record, key, value, &duration);
        job_set_number(job, detail, duration);
        return valid;
    case TYPE_BYTES:
        valid = read_bytes(record, "note", key, value, &job->details[detail].text);
        text = job->details[detail].text;
        job_set_text(job, detail, text);
        return valid &&
               (text.length <= NOTE_MAX || refuse(record, "a note has at most %d bytes", NOTE_MAX));
    default:
        job_set_text(job, detail, text);
        return detail_accepts(detail, text) ||
               refuse(record, "\"%s\" must be a string of %s", key,
                      detail_specs[detail].type == TYPE_NAME ? NAME_RULE : "one word");
    }
}

static bool read_policy(struct record *record, json_t *policy)
{
    const char *key;
    json_t *value;
    char word[POLICY_WORD_SIZE];

    if (!json_is_object(policy))
        return refuse(record, "\"policy\" must be an object");
    json_object_foreach (policy, key, value) {
        if (!policy_is_word(text_of(key)))
            return refuse(record, "there is no policy \"%s\"", key);
        if (!policy_word(value, word))
            return refuse(record, "\"%s\" must be a number, one word, true, false or null", key);
    }
    record->policy = json_object_size(policy) > 0 ? policy : NULL;
    return true;
}

static bool read_job_field(struct record *record, const char *key, json_t *value)
{
    struct job *job = &record->job;

    if (strcmp(key, "state") == 0)
        return state_parse(json_text(value), &job->state) ||
               refuse(record, "\"state\" must be ready, delayed, reserved or buried");
    if (strcmp(key, "pri") == 0)
        return read_whole(record, key, value, &job->priority);
    if (strcmp(key, "ttr") == 0)
        return read_whole(record, key, value, &job->ttr);
    if (strcmp(key, "delay") == 0)
        return read_seconds(record, key, value, &job->delay);
    if (strcmp(key, "body") == 0 || strcmp(key, "body-base64") == 0)
        return read_bytes(record, "body", key, value, &job->body);
    if (strcmp(key, "id") == 0) {
        job->id = json_integer_value(value) > 0 ? (uint64_t)json_integer_value(value) : 0;
        return true;
    }
    enum detail detail = strcmp(key, "note-base64") == 0 ? DETAIL_NOTE : detail_find(text_of(key));
    return detail < DETAIL_COUNT ? read_detail(record, detail, key, value)
                                 : refuse(record, "a job has no \"%s\"", key);
}

static bool read_tube_field(struct record *record, const char *key, json_t *value)
{
    if (strcmp(key, "pause") == 0)
        return read_seconds(record, key, value, &record->duration);
    if (strcmp(key, "policy") == 0)
        return read_policy(record, value);
    return refuse(record, "\"%s\" cannot go with \"pause\" or \"policy\"", key);
}

/* Other fields are ignored, since a filter that was meant for jobs may have added them. */
static bool read_key(struct record *record, json_t *object)
{
    struct text key = json_text(json_object_get(object, "remembered-key"));

    record->kind = RECORD_KEY;
    record->key = key.data;
    if (!name_is_valid(key))
        return refuse(record, "\"remembered-key\" must be a string of " NAME_RULE);
    return read_seconds(record, "time-left", json_object_get(object, "time-left"),
                        &record->duration);
}

/* Here too, other fields are ignored. */
static bool read_marker(struct record *record, struct text marker)
{
    record->kind = text_is(marker, "begin") ? RECORD_BEGIN : RECORD_END;
    return text_is(marker, "begin") || text_is(marker, "end") ||
           refuse(record, "\"dump\" must be begin or end");
}

/* A filter that picks fields, such as {tube, body}, turns a marker into an empty tube and nulls. */
static bool is_filtered_marker(json_t *object)
{
    const char *key;
    json_t *value;

    json_object_foreach (object, key, value) {
        if (!json_is_null(value) && strcmp(key, "tube") != 0)
            return false;
    }
    value = json_object_get(object, "tube");
    return json_is_string(value) && json_string_length(value) == 0;
}

static bool read_object(struct record *record, json_t *object)
{
    const char *key;
    json_t *value;
    struct text tube = json_text(json_object_get(object, "tube"));
    bool only_policy = json_object_get(object, "policy") && !json_object_get(object, "pause");

    if (json_object_get(object, "dump"))
        return read_marker(record, json_text(json_object_get(object, "dump")));
    if (is_filtered_marker(object)) {
        record->kind = RECORD_NOTHING;
        return true;
    }
    if (tube.length == 0)
        return refuse(record, "\"tube\" is missing, empty or not a string");
    if (!name_is_valid(tube) && !(only_policy && name_is_pattern(tube)))
        return refuse(record, "a tube name is " NAME_RULE ", not \"%s\"", tube.data);
    record->job = (struct job){.priority = DEFAULT_PRIORITY, .ttr = DEFAULT_TTR};
    name_copy(record->job.tube, tube);
    if (json_object_get(object, "remembered-key"))
        return read_key(record, object);
    if (json_object_get(object, "pause") || json_object_get(object, "policy"))
        record->kind = RECORD_TUBE;
    json_object_foreach (object, key, value) {
        if (strcmp(key, "tube") != 0 &&
            !(record->kind == RECORD_JOB ? read_job_field : read_tube_field)(record, key, value))
            return false;
    }
    return record->kind == RECORD_TUBE || record->job.body.data ||
           refuse(record, "\"body\" is missing");
}

static bool parse(struct record *record, struct text line)
{
    char last = line.data[line.length - 1];
    json_error_t error;

    record->parsed =
        json_loadb(line.data, line.length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    if (json_is_object(record->parsed))
        return true;
    if (!record->parsed && json_error_code(&error) == json_error_invalid_utf8)
        return refuse(record, "it is not UTF-8: %s", error.text);
    record->spans_lines = line.data[0] == '[' || last == '[' || last == '{';
    if (line.data[0] == '[' || last == '[')
        return refuse(record,
                      "it is a JSON array; put one object on each line, as jq -c '.[]' does");
    if (last == '{')
        return refuse(record, "a record must be on one line, as jq -c writes it");
    return refuse(record, "it is not one JSON object: %s", error.text);
}

/* A tag such as "key-lasts" continues the one before it, and means nothing without it. */
static bool check_tags(struct record *record)
{
    const struct job *job = &record->job;

    for (enum detail detail = DETAIL_KEY; job->has && detail < DETAIL_COUNT; detail++) {
        if (job_has(job, detail) && detail_specs[detail].tag[0] == ':' && !job_has(job, detail - 1))
            return refuse(record, "\"%s\" needs \"%s\"", detail_specs[detail].name.data,
                          detail_specs[detail - 1].name.data);
    }
    return true;
}

bool record_read(struct record *record, struct text line)
{
    json_decref(record->parsed);
    record->parsed = record->policy = NULL;
    record->duration = 0;
    record->kind = RECORD_JOB;
    record->spans_lines = false;
    return (line_read(line, &record->job, &record->decoded[0]) ||
            (parse(record, line) && read_object(record, record->parsed))) &&
           (record->kind != RECORD_JOB || check_tags(record));
}
