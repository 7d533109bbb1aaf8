#include "record.h"

#include "fail.h"
#include "policy.h"
#include "yaml.h"

#include <resolv.h>
#include <stdarg.h>

static int append(const char *bytes, size_t size, void *buffer)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

static void write_json(struct buffer *to, json_t *value)
{
    int flags = JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15);
    if (json_dump_callback(value, append, to, flags) != 0)
        allocated(NULL);
    json_decref(value);
}

/* The library takes several microseconds to write or read a record, which would be nearly all of
 * the time that a dump or a restore takes. So the usual record, a job whose body is printable
 * ASCII, is written and read directly, and the library gets everything else. */

static bool is_printable(char c)
{
    return c >= ' ' && c <= '~';
}

static bool write_printable_body(struct buffer *buffer, struct text body)
{
    char *to = allocated(buffer_reserve(buffer, 2 * body.length + sizeof "\"body\":\"\""));

    to = stpcpy(to, "\"body\":\"");
    for (const char *from = body.data; from < body.data + body.length; from++) {
        if (!is_printable(*from))
            return false;
        if (*from == '"' || *from == '\\')
            *to++ = '\\';
        *to++ = *from;
    }
    *to++ = '"';
    buffer_commit(buffer, to);
    return true;
}

static void write_any_body(struct buffer *to, struct text body)
{
    const char *key;
    json_t *string = body_to_json(body, &key);

    buffer_add_string(to, "\"");
    buffer_add_string(to, key);
    buffer_add_string(to, "\":");
    write_json(to, string);
}

void record_write_job(struct buffer *to, const struct job *job)
{
    buffer_add_string(to, "{\"id\":");
    buffer_add_number(to, job->id);
    buffer_add_string(to, ",\"tube\":\"");
    buffer_add_string(to, job->tube);
    buffer_add_string(to, "\",\"state\":\"");
    buffer_add_string(to, state_names[job->state]);
    buffer_add_string(to, "\",\"pri\":");
    buffer_add_number(to, job->priority);
    buffer_add_string(to, ",\"delay\":");
    buffer_add_seconds(to, job->delay);
    buffer_add_string(to, ",\"ttr\":");
    buffer_add_number(to, job->ttr);
    buffer_add_string(to, ",");
    if (!write_printable_body(to, job->body))
        write_any_body(to, job->body);
    buffer_add_string(to, "}\n");
}

void record_write_tube(struct buffer *to, const char *tube, nanos pause, json_t *policy)
{
    write_json(to, json_pack("{s:s, s:o*, s:O*}", "tube", tube, "pause",
                             pause ? json_seconds(pause) : NULL, "policy", policy));
    buffer_add_string(to, "\n");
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

/* Skimming takes a line only if it is laid out exactly as above. It never rejects one. */

/* Empty if `before` is not there, or if the number has a zero in front, which JSON forbids. */
static struct text skim_digits(struct text *line, const char *before)
{
    struct text digits = text_skip(line, before) ? text_take_until(line, ',') : text_of("");
    return digits.length > 1 && digits.data[0] == '0' && digits.data[1] != '.' ? text_of("")
                                                                               : digits;
}

static bool skim_number(struct text *line, const char *before, uint64_t max, uint64_t *number)
{
    return number_parse(skim_digits(line, before), max, number);
}

static bool skim_body(struct record *record, struct text string)
{
    char *start = allocated(buffer_reserve(&record->decoded, string.length)), *to = start;
    const char *from = string.data, *end = from + string.length;

    for (; from < end && *from != '"'; from++) {
        if (*from == '\\' && (++from == end || (*from != '"' && *from != '\\')))
            return false;
        if (!is_printable(*from))
            return false;
        *to++ = *from;
    }
    record->job.body = (struct text){start, (size_t)(to - start)};
    return text_is((struct text){from, (size_t)(end - from)}, "\"}");
}

static bool skim_job(struct record *record, struct text line)
{
    struct job *job = &record->job;
    uint64_t priority, ttr;

    if (!skim_number(&line, "{\"id\":", INT64_MAX, &job->id) || !text_skip(&line, ",\"tube\":\""))
        return false;
    struct text tube = text_take_until(&line, '"');
    if (!name_is_valid(tube) || !text_skip(&line, "\",\"state\":\"") ||
        !state_parse(text_take_until(&line, '"'), &job->state) ||
        !skim_number(&line, "\",\"pri\":", UINT32_MAX, &priority) ||
        !number_parse_seconds(skim_digits(&line, ",\"delay\":"), &job->delay) ||
        job->delay > DURATION_MAX || !skim_number(&line, ",\"ttr\":", UINT32_MAX, &ttr) ||
        !text_skip(&line, ",\"body\":\""))
        return false;
    name_copy(job->tube, tube);
    job->priority = (uint32_t)priority;
    job->ttr = (uint32_t)ttr;
    return skim_body(record, line);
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
        if (!is_printable(*c))
            *c = '?';
    }
    return false;
}

static struct text text_of_json(const json_t *value)
{
    return json_is_string(value)
               ? (struct text){json_string_value(value), json_string_length(value)}
               : text_of("");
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
    struct text string = text_of_json(value);

    if (!json_is_string(value))
        return refuse(record, "\"%s\" must be a string", key);
    if (record->job.body.data)
        return refuse(record, "it has both \"body\" and \"body-base64\"");
    record->job.body = string;
    if (strcmp(key, "body") == 0)
        return true;
    char *to = allocated(buffer_reserve(&record->decoded, string.length));
    int length = b64_pton(string.data, (unsigned char *)to, string.length);
    if (length < 0 || strlen(string.data) != string.length)
        return refuse(record, "\"%s\" is not base64", key);
    record->job.body = (struct text){to, (size_t)length};
    return true;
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
        return state_parse(text_of_json(value), &job->state) ||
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
    struct text tube = text_of_json(json_object_get(object, "tube"));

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
    if (skim_job(record, line))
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
