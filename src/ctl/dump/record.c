/* Reads and checks any line of a dump, with jansson. */
#include "record.h"

#include "../commands/policy.h"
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
        allocated(NULL);
    buffer_add_string(to, "\n");
    json_decref(record);
}

struct record record_new(struct memory *memory)
{
    return (struct record){.decoded = buffer_new(memory)};
}

void record_free(struct record *record)
{
    json_decref(record->parsed);
    buffer_free(&record->decoded);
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
    return refuse(record, "\"%s\" must be a whole number from 0 to 4294967295", key);
}

static bool read_seconds(struct record *record, const char *key, json_t *value, nanos *duration)
{
    if (!is_in_range(value))
        return refuse(record, "\"%s\" must be a number of seconds from 0 to 4294967295", key);
    *duration = json_duration(value);
    return true;
}

static bool read_body(struct record *record, const char *key, json_t *value)
{
    struct text string = json_text(value);

    if (!json_is_string(value))
        return refuse(record, "\"%s\" must be a string", key);
    if (record->job.body.data)
        return refuse(record, "it has both \"body\" and \"body-base64\"");
    record->job.body = string;
    if (strcmp(key, "body") == 0)
        return true;
    char *to = allocated(buffer_reserve(&record->decoded, string.length));
    return (strlen(string.data) == string.length &&
            body_decode(to, string.data, &record->job.body)) ||
           refuse(record, "\"%s\" is not base64", key);
}

static bool read_policy(struct record *record, json_t *policy)
{
    const char *key;
    json_t *value;
    char word[POLICY_WORD_SIZE];

    if (!json_is_object(policy))
        return refuse(record, "\"policy\" must be an object");
    json_object_foreach (policy, key, value) {
        if (!policy_takes(key))
            return refuse(record, "there is no policy \"%s\"", key);
        if (!policy_word(key, value, word))
            return refuse(record, "\"%s\" must be %s", key, policy_takes(key));
    }
    record->policy = policy;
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
        return read_body(record, key, value);
    return strcmp(key, "id") == 0 || refuse(record, "a job has no \"%s\"", key);
}

static bool read_tube_field(struct record *record, const char *key, json_t *value)
{
    if (strcmp(key, "pause") == 0)
        return read_seconds(record, key, value, &record->pause);
    if (strcmp(key, "policy") == 0)
        return read_policy(record, value);
    return refuse(record, "\"%s\" cannot go with \"pause\" or \"policy\"", key);
}

static bool read_object(struct record *record, json_t *object)
{
    const char *key;
    json_t *value;
    struct text tube = json_text(json_object_get(object, "tube"));

    if (tube.length == 0)
        return refuse(record, "\"tube\" is missing, empty or not a string");
    if (!name_is_valid(tube))
        return refuse(record, "a tube name is " NAME_RULE ", not \"%s\"", tube.data);
    record->job = (struct job){.priority = DEFAULT_PRIORITY, .ttr = DEFAULT_TTR};
    name_copy(record->job.tube, tube);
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

bool record_read(struct record *record, struct text line)
{
    json_error_t error;

    json_decref(record->parsed);
    record->parsed = record->policy = NULL;
    record->pause = 0;
    record->kind = RECORD_JOB;
    if (line_read(line, &record->job, &record->decoded))
        return true;
    record->parsed =
        json_loadb(line.data, line.length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    if (!record->parsed && json_error_code(&error) == json_error_invalid_utf8)
        return refuse(record, "it is not UTF-8: %s", error.text);
    if (text_is(line, "[") || text_is(line, "{"))
        return refuse(record, "a record must be on one line, as jq -c writes it");
    if (!record->parsed)
        return refuse(record, "it is not one JSON object: %s", error.text);
    if (!json_is_object(record->parsed))
        return refuse(record,
                      "it is a JSON array; put one object on each line, as jq -c '.[]' does");
    return read_object(record, record->parsed);
}
